"""Request bodies shaped like a coding agent's. Each has a place for a serial number, so none repeats."""

import json
import random
from dataclasses import dataclass

MODEL = "claude-sonnet-4-6"
SERIAL = "@SERIAL@"
_WORDS = [
    "return",
    "self",
    "value",
    "if",
    "not",
    "for",
    "item",
    "in",
    "import",
    "the",
    "test",
    "=",
    "path",
    "error:",
]


def source_code(chance, size):
    """About `size` bytes of lines with indentation, quotes and now and then a character beyond ASCII."""
    lines = []
    while size > 0:
        words = chance.choices(_WORDS, k=chance.randint(3, 11))
        ending = chance.choices(["", '("name")', " → done"], [80, 19, 1])[0]
        lines.append("    " * chance.randint(0, 3) + " ".join(words) + ending)
        size -= len(lines[-1]) + 2
    return "\n".join(lines)


def tool_turn(number, result):
    use = {
        "type": "tool_use",
        "id": f"toolu_{number}",
        "name": "tool_0",
        "input": {"path": f"src/file_{number}.py"},
    }
    answer = {"type": "tool_result", "tool_use_id": use["id"], "content": result}
    return [
        {"role": "assistant", "content": [{"type": "text", "text": "Next I will read this file."}, use]},
        {"role": "user", "content": [answer]},
    ]


def preamble(chance):
    """The 50 KB of instructions and tools that a coding agent sends with every call."""
    schema = {"type": "object", "properties": {"path": {"type": "string", "description": "Which file"}}}
    return {
        "system": [
            {"type": "text", "text": source_code(chance, 14_000), "cache_control": {"type": "ephemeral"}}
        ],
        "tools": [
            {"name": f"tool_{number}", "description": source_code(chance, 1_650), "input_schema": schema}
            for number in range(20)
        ],
    }


def encode(body):
    return json.dumps(body, ensure_ascii=False, separators=(",", ":"))


def small(**fields):
    """0.6 KB."""
    text = f"{source_code(random.Random(1), 460)} {SERIAL}"
    return encode(
        {"model": MODEL, **fields, "max_tokens": 1024, "messages": [{"role": "user", "content": text}]}
    )


def conversation(size=235_000):
    chance = random.Random(2)
    messages = [{"role": "user", "content": f"Make the tests pass. {SERIAL}"}]
    results = [source_code(chance, 4_000) for _ in range(50)]
    for number in range((size - 50_000) // 4_380):
        messages += tool_turn(number, results[number % len(results)])
    return encode({"model": MODEL, "max_tokens": 32_000, **preamble(chance), "messages": messages})


@dataclass
class Conversations:
    """Several agents at work. Each call adds a turn, and a conversation that has had them all starts afresh.

    A request is `opening`, some `turns`, the next turn in its `marked` form, and `closing`. Every turn has
    its conversation's serial number, so two conversations share only their tools and instructions.
    """

    agents: int
    opening: str
    turns: list[str]
    marked: list[str]
    closing: str


def conversations(mean_size=235_000, agents=16):
    chance, turns, marked = random.Random(3), [], []
    for number in range(2 * (mean_size - 52_000) // 4_380):
        turn = tool_turn(number, f"{SERIAL}\n{source_code(chance, chance.randint(500, 7_500))}")
        turns.append("," + encode(turn)[1:-1])
        turn[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        marked.append("," + encode(turn)[1:-1])
    messages = [{"role": "user", "content": f"Make the tests pass. {SERIAL}"}, "@TURNS@"]
    body = encode({"model": MODEL, "messages": messages, **preamble(chance), "max_tokens": 32_000})
    opening, closing = body.split(',"@TURNS@"')
    return Conversations(agents, opening, turns, marked, closing)

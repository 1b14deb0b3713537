import json

import pytest

from tests.providers.calls import SHAPES, quote, send, sent

CLAUDE_CODE = {
    "model": "claude-opus-5-6",
    "max_tokens": 128_000,
    "thinking": {"type": "adaptive"},
    "output_config": {"effort": "medium"},
    "messages": [{"role": "user", "content": "hi"}, {"role": "system", "content": "note"}],
    "tools": [{"name": "Bash"}],
}


def conversation(shape, task, steps=(), **options):
    """A task, then a turn for each (command, output), with ids that never repeat."""
    turns = [
        {"role": "user", "parts": [{"text": task}]}
        if shape == "gemini"
        else {"role": "user", "content": task}
    ]
    for number, (command, output) in enumerate(steps):
        id, args = f"call_{number}", {"command": command}
        if shape == "messages":
            turns += [
                {
                    "role": "assistant",
                    "content": [{"type": "tool_use", "id": id, "name": "sh", "input": args}],
                },
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": output}]},
            ]
        elif shape == "chat":
            call = {"id": id, "function": {"name": "sh", "arguments": json.dumps(args)}}
            turns += [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": id, "content": output},
            ]
        elif shape == "responses":
            turns += [
                {"type": "function_call", "call_id": id, "name": "sh", "arguments": json.dumps(args)},
                {
                    "type": "function_call_output",
                    "call_id": id,
                    "output": [{"type": "input_text", "text": output}],
                },
            ]
        else:
            response = {"id": id, "name": "sh", "response": {"output": output}}
            turns += [
                {"role": "model", "parts": [{"functionCall": {"id": id, "name": "sh", "args": args}}]},
                {"role": "user", "parts": [{"functionResponse": response}]},
            ]
    return quote(
        shape, {{"responses": "input", "gemini": "contents"}.get(shape, "messages"): turns}, **options
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_a_conversation_keeps_its_digest_and_subagents_differ(shape):
    first = conversation(shape, "task").conversation()
    assert conversation(shape, "task", [("ls", "a"), ("pwd", "b")]).conversation() == first
    assert conversation(shape, "other task").conversation() != first
    assert conversation(shape, "task", thread=["2"]).conversation() != first


def test_a_rewritten_history_is_the_same_conversation():
    block = {"type": "text", "text": "hi", "cache_control": {"type": "ephemeral"}}
    rewritten = quote("messages", {"messages": [{"role": "user", "content": [block]}]})
    assert rewritten.conversation() == quote("messages").conversation()


@pytest.mark.parametrize("shape", SHAPES)
def test_tool_steps_come_newest_first_without_ids(shape):
    steps = [("pwd", "same"), ("ls", "changed"), ("ls", "same"), ("ls", "same")]
    newest, repeat, changed, other = conversation(shape, "task", steps).tool_steps()
    assert newest == repeat
    assert changed != newest != other
    assert "pwd" in other.call[1]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "template",
    [
        "Chunk ID: a{n}f\nWall time: 0.{n} seconds\nProcess exited with code 1\nOutput:\n{out}",
        'Wall time 0.{n} seconds\n{{"chunk_id":"0{n}c","wall_time_seconds":{n}e-6,"output":"{out}"}}',
        "Output: {out}\nProcess Group PGID: 20{n}",
        "{out}\n\n<system-reminder>\nReminder {n}\n</system-reminder>",
    ],
)
def test_run_ids_and_timings_are_not_a_change(shape, template):
    steps = [("ls", template.format(n=n, out=out)) for n, out in enumerate(["old", "new", "new"], 1)]
    newest, repeat, changed = conversation(shape, "task", steps).tool_steps()
    assert newest == repeat != changed


def test_a_changed_screenshot_is_a_change():
    shots = [("look", [{"type": "image", "source": {"data": data}}]) for data in ("AA", "BB", "BB")]
    newest, repeat, changed = conversation("messages", "task", shots).tool_steps()
    assert newest == repeat != changed


def test_a_fingerprint_ignores_field_order_and_volatile_fields():
    def fingerprint(**body):
        return send("openai", "/v1/responses", body).fingerprint()

    first = fingerprint(model="test", input="a", client_metadata={"x": 1, "y": 2})
    assert fingerprint(input="a", client_metadata={"y": 2, "x": 1}, metadata={}, model="test") == first
    assert fingerprint(model="test", input="b") != first
    assert quote("gemini").fingerprint() != quote("gemini", {"model": "gemini-4-neon"}).fingerprint()


@pytest.mark.parametrize(
    ("model", "rate"), [("claude-sonnet-5-6", 10_000_000), ("claude-haiku-5-5", 500_000)]
)
def test_a_claude_code_turn_steps_down_the_ladder(model, rate):
    cheaper = quote("messages", CLAUDE_CODE | {"speed": "fast"}).downgraded(model)
    assert (cheaper.model, cheaper.demand.output_rate) == (model, rate)
    assert sent(cheaper) == CLAUDE_CODE | {"model": model}


def test_a_downgrade_fits_the_targets_output_limit():
    thinking = {"type": "enabled", "budget_tokens": 100_000}
    quoted = quote("messages", {"model": "claude-opus-4-6", "max_tokens": 128_000, "thinking": thinking})
    body = sent(quoted.downgraded("claude-haiku-4-5"))
    assert (body["max_tokens"], body["thinking"]["budget_tokens"]) == (64_000, 32_768)


@pytest.mark.parametrize(
    ("shape", "fields", "model"),
    [
        ("messages", CLAUDE_CODE, "claude-haiku-4-5"),
        ("messages", CLAUDE_CODE, "claude-sonnet-4-6"),
        ("messages", CLAUDE_CODE, "new-model-x"),
        ("messages", {"thinking": {"type": "disabled"}}, "claude-sonnet-5-6"),
        (
            "messages",
            {"thinking": {"type": "disabled"}, "output_config": {"effort": "max"}},
            "claude-haiku-5-5",
        ),
        ("messages", {"tool_choice": {"type": "any"}}, "claude-sonnet-5-6"),
        ("messages", {"output_config": {"format": {"type": "json_schema"}}}, "claude-sonnet-5-6"),
        ("messages", {"temperature": 0}, "claude-sonnet-5-6"),
        ("messages", {"tools": [{"type": "computer_20251124"}]}, "claude-sonnet-5-6"),
        ("messages", {"system": "x" * 300_000}, "claude-haiku-4-5"),
        ("chat", {"model": "gpt-4.1", "temperature": 0}, "gpt-6-luna"),
        ("responses", {"model": "gpt-6.3-astra", "reasoning": {"effort": "max"}}, "gpt-6-luna"),
        ("responses", {"model": "gpt-6.3-astra", "reasoning": {"effort": "low"}}, "gpt-4.1"),
        ("gemini", {"model": "gemini-4-carbon"}, "gemini-2.5-flash"),
    ],
)
def test_a_call_that_the_target_might_reject_keeps_its_model(shape, fields, model):
    assert quote(shape, fields).downgraded(model) is None


def test_other_providers_step_down_within_a_family():
    quoted = quote("responses", {"model": "gpt-6.3-astra", "reasoning": {"effort": "low"}})
    assert sent(quoted.downgraded("gpt-6-luna")) == sent(quoted) | {"model": "gpt-6-luna"}
    quoted = quote("chat", {"model": "gpt-4.1", "max_tokens": 30_000})
    assert sent(quoted.downgraded("gpt-4o-mini"))["max_tokens"] == 16_384
    cheaper = quote("gemini", {"model": "gemini-3.1-pro-preview-customtools"}).downgraded("gemini-3.8-flash")
    assert cheaper.outbound(1000).path == "/v1beta/models/gemini-3.8-flash:generateContent"

"""A model's name, whichever way a host spells it."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

_BEDROCK_ID = re.compile(r"(?:(?P<area>[a-z-]+)\.)?(?P<maker>[a-z]+|ai21)\.(?P<name>[a-z].*)")
_BEDROCK_VERSION = re.compile(r"(?:-v1(?::\d+)?|-1:0|:0)(?::\d+k)?$")
_CLAUDE = re.compile(r"claude-(?P<version>[4-9](?:-\d)?)-(?P<tier>[a-z]+)(?P<rest>.*)")
_DATE = re.compile(r"-20\d\d-?\d\d-?\d\d$")
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\[1m\]$|@(?:default|latest)$|-maas$", ""),  # Claude Code's long window, and Vertex's endings
        (r"@", "-"),  # Vertex's dates
        (r"(?<=\d)p(?=\d)", "."),  # Fireworks: glm-5p3
        (r":(?=[\d.]+b\b)", "-"),  # Ollama's sizes: gpt-oss:120b
        (r"^gpt-35", "gpt-3.5"),  # Azure
        (r"^zai-(?=glm)", ""),  # Cerebras and Mistral
        (r"^(ft:[^:]*):.*", r"\1"),  # A fine-tuned model's owner and id
    )
]


def bedrock_area(model: str) -> str | None:
    """`us` for `us.anthropic.claude-opus-5` or its ARN, "" for an id with no area, else None."""
    found = _BEDROCK_ID.fullmatch(model.lower().rpartition("/")[2])
    return found and (found["area"] or "")


def snapshot(model: str) -> str:
    """The name as the model's maker spells it. It keeps a date and a `:variant`, which can change a price."""
    name = model.strip().lower().rpartition("/")[2]
    if found := _BEDROCK_ID.fullmatch(name):
        name = _BEDROCK_VERSION.sub("", found["name"])
        if found["maker"] == "deepseek":  # Its ids leave its name out, as in deepseek.r1
            name = f"deepseek-{name.removeprefix('deepseek-')}"
    for pattern, replacement in _RESPELLINGS:
        name = pattern.sub(replacement, name)
    return _claude(name) if name.startswith("claude-") else name


@lru_cache(maxsize=4096)
def plain(model: str) -> str:
    """`claude-opus-4-5` for `us.anthropic.claude-opus-4-5-20251101-v1:0` or `anthropic/claude-opus-4.5`."""
    name = snapshot(model)
    if not name.startswith("ft:"):
        name = snapshot(name.partition(":")[0])
    return _DATE.sub("", name)


@lru_cache(maxsize=4096)
def matches(pattern: str, model: str) -> bool:
    """`*` stands for any text. `claude-opus-4-5` matches `anthropic/claude-opus-4.5` and its dated names."""
    whole = model.lower()
    wanted = pattern.lower().replace(".", "-")
    last_part = whole.rpartition("/")[2]
    spellings = (whole, last_part, last_part.partition(":")[0], snapshot(model), plain(model))
    return bool(model) and any(fnmatchcase(each.replace(".", "-"), wanted) for each in spellings)


def _claude(name: str) -> str:
    name = re.sub(r"(?<=\d)-v\d(?::\d)?$", "", name.replace(".", "-"))
    name = re.sub(r"(\d.*)-latest$", r"\1", name)  # With no version, it moves between models.
    if found := _CLAUDE.fullmatch(name):  # From Claude 4, Anthropic puts the version last.
        name = "claude-{tier}-{version}{rest}".format_map(found.groupdict())
    return re.sub(r"(?<=-\d)-0(?=-|$)", "", name)

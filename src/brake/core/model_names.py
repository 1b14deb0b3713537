"""Matches a model's name against a pattern, however a provider spells that name."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

_BEDROCK_PREFIX = re.compile(r"^(?:[a-z-]+\.){1,2}(?=[a-z])")  # As in `us.anthropic.`
_VARIANT = re.compile(r"(?:-v\d+)?[:@].*|(?<=\d)-v\d+$")  # As in `-v1:0`, `@20251101` and `:nitro`
_DATE = re.compile(r"-20\d\d-?\d\d-?\d\d$")


@lru_cache(maxsize=4096)
def matches(pattern: str, model: str) -> bool:
    """`*` stands for any text. `claude-opus-4-5` matches `anthropic/claude-opus-4.5` and its dated names."""
    whole = model.lower()
    last_part = whole.rpartition("/")[2]
    dated = _VARIANT.sub("", _BEDROCK_PREFIX.sub("", last_part))
    wanted = pattern.lower().replace(".", "-")
    spellings = (whole, last_part, dated, _DATE.sub("", dated))
    return bool(model) and any(fnmatchcase(each.replace(".", "-"), wanted) for each in spellings)

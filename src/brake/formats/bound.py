"""The most tokens that a request's text can be: one for each byte, since no lower ratio always holds."""

import re
from collections import Counter
from unicodedata import is_normalized, normalize

BASE_OVERHEAD = 128
"""What a provider adds to any prompt. JSON's own punctuation covers what it adds to each message."""
TOOLS_OVERHEAD = 1_000
TOOLSET_OVERHEAD = 8_000
"""For each tool whose definition the provider supplies."""

_BLOCK = 4096
_ASCII = bytes(range(128))
# The escapes of the blocks in which NFKC can give more than the six bytes that an escape takes.
_GROWING_ESCAPE = re.compile(rb"\\u(?:[fF][dDcC]|3[23]|2[01aA]|0[fF]|[dD]834\\u[dD][dD])[0-9a-fA-F]{2}")
_ESCAPE_BYTES = 6


def normalization_growth(body: bytes) -> int:
    """How many bytes the text can gain under NFKC, which some tokenizers apply first."""
    growth = 0
    if not body.isascii():
        growth += _character_growth(body)
    if not _GROWING_ESCAPE.search(body):
        return growth
    for escape, count in Counter(match[0] for match in _GROWING_ESCAPE.finditer(body)).items():
        character = escape.decode("unicode_escape").encode("utf-16", "surrogatepass").decode("utf-16")
        growth += count * max(0, len(normalize("NFKC", character).encode()) - _ESCAPE_BYTES)
    return growth


def _character_growth(body: bytes) -> int:
    blocks = (body[start : start + _BLOCK] for start in range(0, len(body), _BLOCK))
    wide = b"".join(block.translate(None, _ASCII) for block in blocks if not block.isascii())
    text = wide.decode(errors="ignore")
    if is_normalized("NFKC", text):
        return 0
    gains = {char: len(normalize("NFKC", char).encode()) - len(char.encode()) for char in set(text)}
    return sum(gain * text.count(char) for char, gain in gains.items() if gain > 0)

"""Tells keys from everything else that a terminal sends.

The question leaves the agent's input modes on, since many terminals cannot say which those are. So keys
arrive in any encoding, among mouse and focus reports and the replies to the agent's own queries.
"""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

ENTER, BACKSPACE, CTRL_C, CTRL_D, CTRL_U = "\r", "\x7f", "\x03", "\x04", "\x15"

_SEQUENCE = re.compile(
    r"""\x1b(?:
        \[M...                                             # A mouse report, whose three bytes may be letters.
      | \[(?!M)(?P<body>[\x20-\x3f]*)(?P<final>[^\x20-\x3f\x1b]|(?=\x1b))
      | O(?P<keypad>.)
      | [\]P^_X][^\x07\x1b\x03]*(?:\x07|(?=[\x1b\x03]))   # A string. Its usual end is a sequence of its own.
      | [^\[O\]P^_X\x1b]
      | (?=\x1b)
    )""",
    re.VERBOSE | re.DOTALL,
)
_KITTY = re.compile(r"(\d{1,7})(?::(\d{0,7})[:\d]*)?(?:;(\d{0,3})(?::(\d))?(?:;(\d{1,7})[:\d]*)?)?")
_XTERM = re.compile(r"27;(\d{1,3});(\d{1,7})")
_SHIFT, _CTRL, _LOCKS, _RELEASED = 1, 4, 64 | 128, "3"
_KEYPAD = dict(zip("pqrstuvwxynM", "0123456789.\r", strict=True))
_KITTY_KEYPAD = {**dict(enumerate("0123456789.", 57399)), 57414: ENTER}
_SAME_KEY = {"\n": ENTER, "\b": BACKSPACE}
# An agent can switch the terminal to replies that start with one 8-bit byte.
_AS_SEVEN_BITS = {
    base + code: f"\x1b{chr(code - 0x40)}" for base in (0, 0xDC00) for code in range(0x80, 0xA0)
}
_LONGEST_KEPT = 4096


class Report(NamedTuple):
    """A control sequence that is not a key, such as the cursor's position: body `12;1`, final `R`."""

    body: str
    final: str


class Keys:
    def __init__(self) -> None:
        self._text = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._unfinished = ""
        self._pasting = False

    def feed(self, data: bytes) -> Iterator[str | Report]:
        """Each key as the character that a plain terminal would send."""
        text, place = self._unfinished + self._text.decode(data).translate(_AS_SEVEN_BITS), 0
        while place < len(text):
            event: str | Report | None
            if text[place] != "\x1b":
                event, place = _SAME_KEY.get(text[place], text[place]), place + 1
            elif found := _SEQUENCE.match(text, place):
                event, place = self._meaning(found), found.end()
            else:
                break
            if event:
                yield " " if self._pasting and event == ENTER else event
        self._unfinished = text[place : place + _LONGEST_KEPT]

    def went_quiet(self) -> None:
        """What looked like the start of a sequence was a key, such as Esc, and must not swallow the next."""
        self._unfinished, self._pasting = "", False

    def _meaning(self, found: re.Match[str]) -> str | Report | None:
        body, final = found["body"], found["final"]
        if not final:
            return _KEYPAD.get(found["keypad"])
        if final == "~" and body in ("200", "201"):
            self._pasting = body == "200"
            return None
        if final == "~" and (key := _XTERM.fullmatch(body)):
            return _key(int(key[2]), key[1], shifted=key[2])
        if final == "u" and (key := _KITTY.fullmatch(body)):
            return None if key[4] == _RELEASED else _key(int(key[1]), key[3], shifted=key[5] or key[2])
        return Report(body, final)


def _key(code: int, modifiers: str | None, shifted: str | None) -> str | None:
    held = (int(modifiers or 1) - 1) & ~_LOCKS
    if held == _SHIFT and shifted:
        code, held = int(shifted), 0
    key = _KITTY_KEYPAD.get(code) or (chr(code) if code < 0x80 else "")
    if key.isalpha() and held == _CTRL:
        return chr(ord(key) & 0x1F)
    # A terminal may not say which character Shift made. The key is then dropped, or "$2" would read "42".
    return key if not held or (held == _SHIFT and key.isalpha()) else None

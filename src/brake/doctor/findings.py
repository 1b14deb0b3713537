"""What a check reports."""

from typing import Literal

from msgspec import Struct

from brake.core.errors import BrakeError
from brake.core.text import printable

Level = Literal["ok", "warning", "problem"]


class Finding(Struct):
    """No text here may hold a secret."""

    check: str
    level: Level
    message: str
    fix: str | None = None
    reply: str | None = None
    """What the proxy answered to the proof's call."""

    def __post_init__(self) -> None:
        """A file's name can hold anything, even bytes that JSON cannot."""
        self.message = printable(self.message, 5000)
        self.fix = self.fix and printable(self.fix, 5000)


def from_error(check: str, error: BrakeError) -> Finding:
    return Finding(check, "problem", f"{error.phrase}.", error.advice or None)

"""What a session's summary says about its connections. Every list is bounded, as a client picks the names."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

MOST_HOSTS = 50
MOST_TROUBLES = 10

T = TypeVar("T")


class Trouble(NamedTuple):
    host: str
    """Empty if the client named none."""
    cause: str
    advice: str


@dataclass
class Tally:
    unmetered: list[str] = field(default_factory=list)
    """Paid hosts that were reached through a tunnel."""
    blocked: list[str] = field(default_factory=list)
    """Paid hosts that were refused or cut."""
    locked_out: list[str] = field(default_factory=list)
    """Other hosts that the lock refused. They are for showing, and never stored."""
    troubles: list[Trouble] = field(default_factory=list)

    def reached(self, host: str) -> None:
        _add(self.unmetered, host, MOST_HOSTS)

    def block(self, host: str) -> None:
        _add(self.blocked, host, MOST_HOSTS)

    def lock_out(self, host: str) -> None:
        _add(self.locked_out, host, MOST_HOSTS)

    def trouble(self, host: str, cause: str, advice: str) -> None:
        _add(self.troubles, Trouble(host, cause, advice), MOST_TROUBLES)


def _add(items: list[T], item: T, most: int) -> None:
    if len(items) < most and item not in items:
        items.append(item)

"""What an alert says, and what a person can do about it."""

import re
from typing import NamedTuple

import msgspec

from brake.alerts import links
from brake.core.money import MICRO
from brake.core.scopes import KEY, Scope
from brake.core.text import command, printable
from brake.core.windows import iso
from brake.ledger.messages import offered_raise, raise_command, resume_command
from brake.ledger.queries.outbox import Alert

_LOOKALIKES = str.maketrans("<>[]*`~|\\", "‹›()∗ˋ∼¦⧵")
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_BEFORE_A_BREAK = re.compile(r"@|&(?=#?\w+;)|:(?=//)|\bwww(?=\.)", re.IGNORECASE)


class Action(NamedTuple):
    action: str
    label: str
    command: str
    url: str | None = None


def actions(alert: Alert) -> list[Action]:
    data = alert.data
    if alert.type == "loop":
        target = data["target"]
        label = "Kill key" if Scope.of(target).kind == KEY else "Kill session"
        return [
            Action("kill", label, command("kill", target)),
            Action("reset", "Reset circuit", resume_command(target)),
        ]
    if alert.type == "kill":
        return [Action("resume", "Resume", resume_command(data["target"]))]
    if "scope" in data:
        return [Action("raise", "Raise", raise_command(data["scope"], data["period"], _shortfall(alert)))]
    return []


def raise_dollars(alert: Alert) -> int:
    """The top-up that a cap alert's command makes."""
    return offered_raise(0, _shortfall(alert)) // 10**9


def inert(text: str) -> str:
    """`text`, which an agent may have written, with no mention, markup or link for a chat to act on."""
    plain = _EMPHASIS.sub("ˍ", printable(text, 2000).translate(_LOOKALIKES))
    return _BEFORE_A_BREAK.sub("\\g<0>\u200b", plain)


class Message:
    def __init__(self, alert: Alert, base_url: str, now: int) -> None:
        """With no `base_url` there are no links. Links are signed, so the master key must exist by then."""
        self.alert = alert
        self.title = inert(alert.title)
        self.text = inert(alert.text)
        self.actions = [
            action._replace(url=base_url + links.make(alert.id, action.action, now).path)
            if base_url and action.action != "resume"  # Whoever can read the channel must not lift a kill.
            else action
            for action in actions(alert)
        ]

    def as_json(self) -> bytes:
        alert = self.alert
        return msgspec.json.encode(
            {"id": alert.id, "type": alert.type, "title": self.title, "text": self.text}
            | {"data": alert.data | {"at": iso(alert.at)}}
            | {"actions": [action._asdict() for action in self.actions]}
        )

    def as_prose(self, markdown: bool) -> str:
        paragraphs = [self.text]
        for action in self.actions:
            typed = f"`{action.command}`" if markdown else action.command
            if action.url:
                url = f"<{action.url}>" if markdown else action.url
                paragraphs.append(f"{action.label}: {url}\nor run: {typed}")
            else:
                paragraphs.append(f"{action.label} with: {typed}")
        return "\n\n".join(paragraphs)


def _shortfall(alert: Alert) -> int:
    data = alert.data
    return int(data["spent"] + data.get("needed", 0) - data["cap"]) * MICRO

"""What an alert says, and what a person can do about it."""

import re
from typing import NamedTuple

import msgspec

from brake.alerts import links
from brake.core.money import MICRO
from brake.core.scopes import KEY, ORG, Scope
from brake.core.text import command, printable
from brake.core.windows import iso
from brake.ledger.keys import Key
from brake.ledger.messages import raise_command, reset_command, resume_command
from brake.ledger.queries.outbox import Alert

_LOOKALIKES = str.maketrans("<>[]*`~|\\", "‹›()∗ˋ∼¦⧵")
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])")
_BEFORE_A_BREAK = re.compile(r"@|&(?=#?\w+;)|:(?=//)|\bwww(?=\.)", re.IGNORECASE)


class Action(NamedTuple):
    action: str
    label: str
    command: str
    url: str | None = None


class Subject(NamedTuple):
    """The run or key that an alert is about, as it stands now."""

    key: Key
    facts: dict[str, str]
    """What people know it by, under labels."""
    state: str = "running"
    sentence: str = ""
    """Its state in words."""
    carry_on: str = ""
    """For an agent's run: the command that goes back to its conversation in a new session."""

    @property
    def is_live_run(self) -> bool:
        return bool(self.key.session) and self.state != "ended"

    def is_gone(self, scope: Scope) -> bool:
        """Whether the scope is its own, and can make no more calls."""
        return self.state == "ended" and scope in (self.key.scope, self.key.session_scope)


def scope_of(alert: Alert) -> Scope:
    """What is capped, paused or killed."""
    return Scope.of(alert.data.get("scope") or alert.data.get("target") or ORG)


def actions(alert: Alert, subject: Subject | None) -> list[Action]:
    found = [] if subject and subject.is_gone(scope_of(alert)) else _remedies(alert)
    if subject and subject.carry_on:
        if subject.state == "ended":
            found.append(Action("continue", "Carry on", subject.carry_on))
        elif subject.state == "stopped" and alert.type == "blocked":  # It may end before anyone reads this.
            found.append(Action("continue", "If it has ended, carry on", subject.carry_on))
    return found


def _remedies(alert: Alert) -> list[Action]:
    data, scope = alert.data, scope_of(alert)
    if alert.type == "loop":
        label = "Kill key" if scope.kind == KEY else "Kill session"
        return [
            Action("kill", label, command("kill", scope.text)),
            Action("reset", "Reset circuit", reset_command(scope.text)),
        ]
    if alert.type == "kill":
        return [Action("resume", "Resume", resume_command(scope.text))]
    if "scope" in data:
        cap, wanted = data["cap"] * MICRO, (data["spent"] + data.get("needed", 0)) * MICRO
        return [Action("raise", "Raise", raise_command(scope.text, data["period"], wanted - cap, cap))]
    return []


def inert(text: str) -> str:
    """`text`, which an agent may have written, with no mention, markup or link for a chat to act on."""
    plain = _EMPHASIS.sub("ˍ", printable(text, 2000).translate(_LOOKALIKES))
    return _BEFORE_A_BREAK.sub("\\g<0>\u200b", plain)


class Message:
    def __init__(
        self, alert: Alert, base_url: str, now: int, subject: Subject | None = None, note: str = ""
    ) -> None:
        """With no `base_url` there are no links. Links are signed, so the master key must exist by then.

        `note` is about the links, and is left out with them.
        """
        self.alert = alert
        self.actions = [
            action._replace(url=base_url + links.make(alert.id, action.action, now).path)
            if base_url and action.action in links.ACTIONS
            else action
            for action in actions(alert, subject)
        ]
        sentences = [alert.text]
        if subject:
            sentences += [subject.sentence, *(f"{label}: {value}." for label, value in subject.facts.items())]
        if any(action.url for action in self.actions):
            sentences.append(note)
        self.title = inert(alert.title)
        self.text = inert(" ".join(filter(None, sentences)))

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

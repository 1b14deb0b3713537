"""Action links. A link names an alert and an action, and the alert's own row says what it acts on.

Links are made as an alert is sent and are stored nowhere, so the ledger, the log and the API cannot leak one.
"""

import hmac
import re
from typing import NamedTuple

from brake.core.errors import BrakeError
from brake.core.windows import HOUR, SECOND
from brake.policy import vault

PREFIX = "/a/"
LIFE = HOUR
"""A link about a run lasts beyond this, until the run ends."""
ACTIONS = ("kill", "reset", "raise")
"""Not `resume`: whoever can read the channel must not lift a kill."""

_PATH = re.compile(rf"{PREFIX}({'|'.join(ACTIONS)})/([A-Za-z]{{16}})/([0-9]{{1,12}})/([0-9a-f]{{32}})/?")


class Link(NamedTuple):
    action: str
    name: str
    """The alert's id without its prefix, as chat services read an underscore as markup."""
    expires_sec: int

    @property
    def id(self) -> str:
        """The same in every copy of an alert, so that they work once between them."""
        return f"{self.name}-{self.action}"

    @property
    def alert_id(self) -> str:
        return f"alert_{self.name}"

    @property
    def path(self) -> str:
        signed = f"{PREFIX}{self.action}/{self.name}/{self.expires_sec}"
        return f"{signed}/{vault.sign(f'link {signed}')[:32]}"


def make(alert_id: str, action: str, now: int) -> Link:
    return Link(action, alert_id.removeprefix("alert_"), (now + LIFE) // SECOND)


def read(path: str) -> Link:
    """The link that Brake signed with this path. It may have expired."""
    if (match := _PATH.fullmatch(path)) and vault.has_key():
        link = Link(match[1], match[2], int(match[3]))
        if hmac.compare_digest(link.path, path.rstrip("/")):
            return link
    raise BrakeError("not_found", "This link is not valid.", advice="Check that all of it was copied.")

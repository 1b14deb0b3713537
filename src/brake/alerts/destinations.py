"""Where alerts go: the webhooks in the ledger, and the settings' `alerts.urls`.

A URL is often the only secret that guards a channel, so none is stored in the clear or put in an error.
"""

import re
from collections.abc import Iterable
from typing import Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from brake.ledger.store import Tx
from brake.policy import vault

Event = Literal["threshold", "blocked", "loop", "kill"]
Preset = Literal["raw", "slack", "discord", "teams", "apprise"]

SECRET_PREFIX = "whsec_"

# Chat services hand out https URLs that want a message of their own shape, not our JSON.
_CHAT_URLS: dict[Preset, str] = {
    "slack": r"slack://|https://hooks\.slack\.com/",
    "discord": r"discord://|https://discord(app)?\.com/api/webhooks/",
    "teams": r"workflows?://|https://[\w.-]+\.(logic\.azure|powerplatform)\.com[:/]",
    "apprise": r"https://chat\.googleapis\.com/",
}


class Destination(Struct, frozen=True):
    id: str
    name: str
    preset: Preset
    hint: str
    events: tuple[Event, ...] = ()
    """Empty means all."""
    created_at: int = 0
    sealed: str = ""
    """A webhook's URL and signing secret."""
    settings_url: str = ""

    def wants(self, event: str, at: int) -> bool:
        return at >= self.created_at and (not self.events or event in self.events)

    def url_and_secret(self) -> tuple[str, str]:
        if self.settings_url:
            return self.settings_url, SECRET_PREFIX + vault.sign(f"secret {self.settings_url}")
        url, _, secret = vault.unseal(self.sealed).partition("\n")
        return url, secret


def preset_of(url: str) -> Preset:
    for preset, pattern in _CHAT_URLS.items():
        if re.match(pattern, url, re.IGNORECASE):
            return preset
    return "raw" if url.lower().startswith(("http://", "https://")) else "apprise"


def hint_of(url: str) -> str:
    """The scheme, and the end of a web host's name. A token can be anywhere else, in a subdomain too."""
    scheme = re.match(r"[a-z][a-z0-9+]{0,19}://", url.lower())
    if scheme is None or scheme[0] not in ("http://", "https://"):
        return f"{scheme[0] if scheme else ''}..."
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        host = ""
    labels = host.split(".")
    shown = host if len(labels) <= 2 or labels[-1].isdigit() else "*." + ".".join(labels[-2:])
    return f"{scheme[0]}{shown}/..."


def add(tx: Tx, webhook: Destination) -> None:
    body = msgspec.json.encode(webhook).decode()
    tx.run("INSERT INTO webhooks VALUES (?, ?, ?)", (webhook.id, webhook.created_at, body))


def webhooks(tx: Tx) -> list[Destination]:
    rows = tx.rows("SELECT body FROM webhooks ORDER BY created_at DESC, id")
    return [msgspec.json.decode(body, type=Destination) for (body,) in rows]


def from_settings(urls: Iterable[str]) -> list[Destination]:
    """Every process gives a URL the same id, which reveals nothing of it. See `vault.sign` for when."""
    return [
        Destination(
            f"url_{vault.sign(f'id {url}')[:12]}",
            f"alerts.urls[{place}]",
            preset_of(url),
            hint_of(url),
            settings_url=url,
        )
        for place, url in enumerate(dict.fromkeys(urls))
    ]

"""Where alerts go: the webhooks in the ledger, and the settings' `alerts.urls`.

A URL is often the only secret that guards a channel, so none is stored in the clear or put in an error.
"""

import re
from collections.abc import Iterable
from typing import Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from brake.ledger.queries import webhooks as stored
from brake.ledger.store import Tx
from brake.policy import vault

Event = Literal["threshold", "blocked", "loop", "kill", "quota"]
Preset = Literal["raw", "slack", "discord", "teams", "apprise"]

SECRET_PREFIX = "whsec_"

_DISCORD = r"https://((canary|ptb)\.)?discord(app)?\.com/api(/v[0-9]+)?/webhooks/"
_GOV_SLACK = r"https://hooks\.slack-gov\.com/services/"

# Chat services hand out https URLs that want a message of their own shape, not our JSON.
_CHAT_URLS: dict[Preset, str] = {
    "slack": r"slack://|https://hooks\.slack(-gov)?\.com/",
    "discord": f"discord://|{_DISCORD}",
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


def apprise_url(url: str) -> str:
    """Respells the chat URLs that apprise would refuse, or of which it would lose a part."""
    if preset_of(url) == "discord":
        url = re.sub(f"^{_DISCORD}", "discord://", url, flags=re.IGNORECASE)
        return re.sub(r"(?<=[?&])thread_id=", "thread=", url)
    if prefix := re.match(_GOV_SLACK, url, re.IGNORECASE):
        return f"slack://{url[prefix.end() :]}{'&' if '?' in url else '?'}mode=gov-hook"
    return url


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
    stored.add(tx, webhook.id, webhook.created_at, msgspec.json.encode(webhook).decode())


def webhooks(tx: Tx) -> list[Destination]:
    return [msgspec.json.decode(body, type=Destination) for body in stored.bodies(tx)]


def from_settings(urls: Iterable[str]) -> list[Destination]:
    """Every process gives a URL the same id, which reveals nothing of it.

    Call it inside a write transaction if there may be no master key yet, as the first signature makes one.
    """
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

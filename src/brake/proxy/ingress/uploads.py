"""Whose resumable upload a chunk belongs to.

Google's SDKs send a chunk with no key, since the upload's id is secret enough. So a chunk is taken to have
the credentials of the call that began its upload. They stay in this process, and never go into the link,
which an app may hand to a browser.
"""

from urllib.parse import parse_qs, urlsplit

from brake.proxy.ingress.credentials import Presented
from brake.proxy.ingress.routes import Route

LINK_HEADER = "X-Goog-Upload-URL"

_REMEMBERED = 4_096
_begun: dict[tuple[str, str], tuple[str, list[str]]] = {}


def remember(link: str, route: Route, presented: Presented) -> None:
    for upload_id in parse_qs(urlsplit(link).query).get("upload_id", ()):
        if len(_begun) >= _REMEMBERED:
            del _begun[next(iter(_begun))]
        _begun[route.prefix + route.path, upload_id] = (presented.token, presented.own)


def recall(route: Route, presented: Presented) -> None:
    command = presented.headers.get("X-Goog-Upload-Command", "start").lower()
    if "start" in command or presented.token or presented.own:
        return
    if found := _begun.get((route.prefix + route.path, dict(route.query).get("upload_id", ""))):
        presented.token, presented.own = found[0], list(found[1])

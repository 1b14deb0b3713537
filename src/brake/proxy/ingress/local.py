"""Whether a request comes from a program on this machine, rather than from a web page or through a proxy."""

from functools import lru_cache
from urllib.parse import urlsplit

from aiohttp.web import BaseRequest

from brake.core.loopback import is_loopback

_FORWARDED = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP")


def is_local(request: BaseRequest) -> bool:
    headers = request.headers
    if not is_loopback(request.remote or "") or not _names_loopback(headers.get("Host", "")):
        return False
    return not is_cross_site(request) and not any(name in headers for name in _FORWARDED)


def is_cross_site(request: BaseRequest) -> bool:
    """A browser sent this for another site's page. Another port of this machine is another site."""
    headers = request.headers
    origin = headers.get("Origin")
    if origin is not None and origin.partition("://")[2] != headers.get("Host"):
        return True
    return headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")


@lru_cache(maxsize=64)
def _names_loopback(authority: str) -> bool:
    try:
        return "@" not in authority and is_loopback(urlsplit(f"//{authority}").hostname or "")
    except ValueError:
        return False

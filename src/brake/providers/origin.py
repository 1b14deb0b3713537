"""What the model providers share: paths, free routes, and what is learned about an account."""

import re
from collections.abc import Mapping, MutableMapping
from typing import TypeVar

from msgspec import Struct

from brake.core.charges import Charge
from brake.core.errors import BrakeError, unpriced
from brake.core.text import printable
from brake.formats.base import Meter, Outbound, Query, Quote, Request
from brake.formats.digests import digest
from brake.providers.base import MODEL_SILENCE_SECONDS, Provider

K = TypeVar("K")
V = TypeVar("V")

_REMEMBERED = 10_000
_ROOT = re.compile(r"^(?:/api)?/v1(?=/)")
_MODEL_LIST = re.compile(r"/models(?:/[^/].*)?")


class Defaults(Struct, frozen=True):
    """What an account pays for when a request doesn't say. Only a reply reveals it."""

    tier: str = ""
    regional: bool = False


class ModelProvider(Provider):
    silence_seconds = MODEL_SILENCE_SECONDS
    root = "/v1"
    """What the provider's paths start with."""
    versioned = re.compile(r"//[^/]+.*/v\d\w*/?$")
    """A base URL that stands for `root` too."""

    def __init__(self) -> None:
        self.defaults: dict[int, Defaults] = {}

    def authorize(self, secret: str, headers: MutableMapping[str, str], query: Query) -> None:
        headers["Authorization"] = f"Bearer {secret}"

    def route(self, request: Request) -> str:
        """The path without its version, which some clients leave out."""
        return _ROOT.sub("", request.path)

    def root_for(self, request: Request) -> str:
        return self.root

    def upstream_path(self, request: Request, route: str) -> str:
        """People copy base URLs both with and without the version."""
        if self.versioned.search(self.base_url):
            return route
        if self.base_url.rstrip("/").endswith("/api"):
            return self.root_for(request).removeprefix("/api") + route
        return self.root_for(request) + route

    def free(self, request: Request, route: str) -> Quote:
        return FreeQuote(Outbound(self.upstream_path(request, route), request.body))

    def other_route(self, request: Request, route: str) -> Quote:
        """Model lists are free. Any other route may bill outside its reply, so it is refused."""
        if request.method in ("GET", "HEAD") and not request.body and _MODEL_LIST.fullmatch(route):
            return self.free(request, route)
        raise unmetered(f"{printable(request.method, 20)} {printable(request.path, 120)} on {self.id}")


def unmetered(what: str) -> BrakeError:
    detail = "Its cost cannot be bounded by the request or read from the reply, so no price can be added."
    return unpriced(f"Brake cannot meter {what}", detail)


def remember(memory: dict[K, V], key: K, value: V) -> None:
    """Forgets the oldest entry once `memory` is full."""
    memory[key] = value
    if len(memory) > _REMEMBERED:
        del memory[next(iter(memory))]


class FreeQuote(Quote):
    free = True

    def __init__(self, outbound: Outbound) -> None:
        self._outbound = outbound

    def outbound(self, limit: int) -> Outbound:
        return self._outbound

    def meter(self, limit: int) -> Meter:
        return _FreeMeter()

    def fingerprint(self) -> int:
        return digest([self._outbound.path, self._outbound.body])


class _FreeMeter(Meter):
    def read(self, status: int, headers: Mapping[str, str], body: bytes) -> None:
        self.finished = True

    def charge(self) -> Charge:
        return Charge(0)

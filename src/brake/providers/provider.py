"""A provider as the proxy uses it: a descriptor, the base URL in force, and a way to quote a request."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache

from brake.core.quirks import ErrorShape
from brake.formats.base import Quote, Request
from brake.pricing import PriceBook
from brake.providers.descriptor import Descriptor, Endpoint
from brake.providers.setup import Setup

_PATH_PART = re.compile(r"\{(\w+):([^{}]+)\}|\*|[^{*]+")


class Provider(ABC):
    """It is made afresh whenever the policy or the settings change, so it remembers nothing."""

    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        """`environ` is Brake's own, where a cloud's region or resource may be named."""
        self.descriptor = descriptor
        self.setup = setup
        self.base_url = setup.base_url or descriptor.base_url
        self.id = descriptor.id
        self.is_model_api = descriptor.is_model_api
        self.price_namespace = descriptor.price_namespace or descriptor.id
        self.needs_key = descriptor.needs_key
        self.key_headers = descriptor.key_headers
        self.key_parameters = descriptor.key_parameters
        self.key_field = descriptor.key_field
        self.max_body = descriptor.max_body
        self.silence_seconds = descriptor.silence_seconds

    @abstractmethod
    def quote(self, request: Request, prices: PriceBook) -> Quote:
        """Raises BrakeError, and nothing else, for a request that cannot be read or priced."""

    def error_shape(self, path: str) -> ErrorShape:
        """The shape in which the clients of this path expect a refusal."""
        return self.descriptor.error_shape

    def rewrite_reply(self, body: bytes, proxy_url: str) -> bytes:
        """A whole body or a link header as the client should see it. `proxy_url` ends with the prefix."""
        return body

    def listed(self, method: str, path: str) -> Endpoint | None:
        """The row of the route table for a path as a client writes it."""
        found = self.find(method, path)
        return found[0] if found else None

    def find(self, method: str, path: str) -> tuple[Endpoint, re.Match[str]] | None:
        for endpoint in self.descriptor.endpoints:
            if endpoint.method in (method, "*") and (match := self.pattern(endpoint.path).fullmatch(path)):
                return endpoint, match
        return None

    def pattern(self, path: str) -> re.Pattern[str]:
        """What an endpoint's path matches."""
        return _compiled(path)


@cache
def _compiled(path: str) -> re.Pattern[str]:
    def translated(part: re.Match[str]) -> str:
        if part[1]:
            return f"(?P<{part[1]}>{part[2]})"
        return "[^/]+" if part[0] == "*" else re.escape(part[0])

    return re.compile(_PATH_PART.sub(translated, path))

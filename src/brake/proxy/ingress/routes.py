"""From a request's URL to a provider and its own path, read once so that what is priced is what is sent."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from aiohttp.web import BaseRequest
from msgspec import Struct

from brake.core.errors import BrakeError, invalid_request
from brake.core.ids import BRAKE_SECRET
from brake.core.text import printable
from brake.formats.base import Query
from brake.providers.clouds.bedrock import Bedrock
from brake.providers.clouds.google import prefix_for
from brake.providers.provider import Provider
from brake.proxy.configuration import Configuration

_UNSAFE = re.compile(r"/\.\.?(?:[/;]|$)|//|[\\%?#\x00-\x1f\x7f\ufffd]")
_ARN_ESCAPE = re.compile("%(?=2F|3A)", re.IGNORECASE)


class Address(NamedTuple):
    origin: str
    path: str


class Route(Struct, gc=False):
    provider: Provider
    prefix: str
    path: str
    query: Query
    public_url: str = ""
    """For an intercepted call, the base URL that its client used."""
    asked: Address | None = None
    """Where an intercepted call goes, as its client wrote it. None if Brake's settings move it."""
    may_borrow: bool = True
    """Its host is one to which Brake may lend a key."""


def find_route(request: BaseRequest, configuration: Configuration) -> Route:
    path, query = read_target(request)
    prefix, own_path = _split(request, path, configuration.providers)
    provider = _origin(prefix, request.headers, configuration.providers)
    after_prefix = "/" + request.raw_path.partition("?")[0][1:].partition("/")[2]
    return route_to(request, provider, prefix, own_path, after_prefix, query)


def read_target(request: BaseRequest) -> tuple[str, Query]:
    raw_path, _, raw_query = request.raw_path.partition("?")
    path = unquote(raw_path)
    if _UNSAFE.search(path) or not path.startswith("/"):
        raise invalid_request(
            "the path has a dot segment, an empty segment or a character that is not allowed."
        )
    return path, parse_qsl(raw_query, keep_blank_values=True) if raw_query else []


def route_to(
    request: BaseRequest, provider: Provider, prefix: str, path: str, raw_path: str, query: Query
) -> Route:
    """`path` is the provider's own, and `raw_path` is the same with its escapes."""
    if isinstance(provider, Bedrock):
        path = provider.spelled_out(_bedrock_path(raw_path, query), request.headers)
    return Route(provider, prefix, path or "/", query)


def _bedrock_path(raw_path: str, query: Query) -> str:
    """An ARN keeps its escapes. AWS's SDKs can add no header, so their virtual key comes after the prefix.

    It moves to the query, where `take_credentials` finds and removes it.
    """
    segments = unquote(_ARN_ESCAPE.sub("%25", raw_path)).split("/")[1:]
    if segments and BRAKE_SECRET.fullmatch(segments[0]):
        query.append(("key", segments.pop(0)))
    return "/" + "/".join(segments)


def _origin(prefix: str, headers: Mapping[str, str], providers: Mapping[str, Provider]) -> Provider:
    """Only a login of the caller's own goes to a subscribers' origin, never a key that Brake lends."""
    if "authorization" not in headers:
        return providers[prefix]
    for provider in providers.values():
        login = provider.descriptor.login
        if login is not None and login.prefix == prefix and login.header in headers:
            token = headers.get("authorization", "").removeprefix("Bearer").strip()
            if token and not BRAKE_SECRET.search(token):
                return provider
    return providers[prefix]


def _split(request: BaseRequest, path: str, providers: Mapping[str, Provider]) -> tuple[str, str]:
    parts = path.split("/", 3)
    prefix = "/".join(parts[1:3]) if parts[1] == "custom" else parts[1]
    own_path = path[len(prefix) + 1 :] or "/"
    if (meant := prefix_for(prefix, own_path)) in providers and providers[meant].descriptor.login is None:
        return meant, own_path
    for name, provider in providers.items():
        bare = provider.descriptor.bare_paths
        claims_v1 = request.method == bare.method or (bare.header and bare.header in request.headers)
        if path.startswith(bare.starts) or (prefix == "v1" and claims_v1):
            return name, path
    known = ", ".join(name for name, provider in providers.items() if provider.descriptor.login is None)
    raise BrakeError(
        "unknown_route",
        f"brake: no provider is served at /{printable(prefix, 60)}.",
        advice=f"A path starts with one of: {known}.",
    )

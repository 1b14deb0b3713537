"""From a request's URL to a provider and its own path, read once so that what is priced is what is sent."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl, unquote

from aiohttp.web import BaseRequest
from msgspec import Struct

from brake.core.errors import BrakeError, invalid_request
from brake.core.ids import BRAKE_SECRET
from brake.core.text import printable
from brake.formats.base import Query
from brake.providers.base import Provider

_UNSAFE = re.compile(r"/\.\.?(?:[/;]|$)|//|[\\%?#\x00-\x1f\x7f\ufffd]")
_OPENAI = ("/v1/chat/completions", "/v1/responses", "/v1/embeddings", "/v1/models")


class Route(Struct, gc=False):
    provider: Provider
    prefix: str
    path: str
    query: Query


def find_route(request: BaseRequest, providers: Mapping[str, Provider]) -> Route:
    raw_path, _, raw_query = request.raw_path.partition("?")
    path = unquote(raw_path)
    if _UNSAFE.search(path) or not path.startswith("/"):
        raise invalid_request(
            "the path has a dot segment, an empty segment or a character that is not allowed."
        )
    prefix, own_path = _split(request, path, providers)
    query = parse_qsl(raw_query, keep_blank_values=True) if raw_query else []
    on_chatgpt = prefix == "openai" and _has_chatgpt_login(request.headers)
    return Route(providers["chatgpt" if on_chatgpt else prefix], prefix, own_path, query)


def _has_chatgpt_login(headers: Mapping[str, str]) -> bool:
    """Only a login of the caller's own goes to ChatGPT's origin, never a key that Brake lends."""
    if "chatgpt-account-id" not in headers:
        return False
    login = headers.get("authorization", "").removeprefix("Bearer").strip()
    return bool(login) and not BRAKE_SECRET.search(login)


def _split(request: BaseRequest, path: str, providers: Mapping[str, Provider]) -> tuple[str, str]:
    parts = path.split("/", 3)
    prefix = "/".join(parts[1:3]) if parts[1] == "custom" else parts[1]
    if prefix in providers and prefix != "chatgpt":
        return prefix, path[len(prefix) + 1 :] or "/"
    if path.startswith(("/v1/messages", "/messages")) or (
        prefix == "v1" and "anthropic-version" in request.headers
    ):
        return "anthropic", path
    if path.startswith(_OPENAI) or (prefix == "v1" and request.method == "POST"):
        return "openai", path
    known = ", ".join(name for name in providers if name != "chatgpt")
    raise BrakeError(
        "unknown_route",
        f"brake: no provider is served at /{printable(prefix, 60)}.",
        advice=f"A path starts with one of: {known}.",
    )

"""Bedrock, where a call's region and route choose its host, and its model chooses its format.

A path is `[/REGION][/runtime]` and then a route. It keeps `%2F` and `%3A` as the caller wrote them.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from msgspec import structs

from brake.core.errors import unpriced
from brake.core.text import printable
from brake.formats.base import Outbound, Quote, Request
from brake.formats.converse.reply import tier_in
from brake.formats.quote import Destination
from brake.formats.registry import FORMATS
from brake.pricing import PriceBook, bedrock_namespace
from brake.providers.auth.sigv4 import Scope, Signature
from brake.providers.clouds import aws
from brake.providers.descriptor import Descriptor, Endpoint
from brake.providers.model_api import ModelApi
from brake.providers.setup import Setup

_PATH = re.compile(
    rf"(?:/(?P<region>{aws.REGION}))?(?P<runtime>/runtime)?"
    r"(?P<root>/openai/v1|/anthropic/v1|/v1)?(?P<route>/.*)"
)
_NOT_A_REGION = re.compile(
    r"/([a-z]{2}[\w-]*\d[a-z]?)(?:/runtime)?/(?:model|v1|openai|anthropic)/", re.IGNORECASE
)
_OPENAI_ROUTES = ("/responses", "/chat/", "/models", "/files")
_ARN_REGION = re.compile(r"/arn:[\w-]+:\w+:([^:/]+):")
_ARN_OF_MODEL = re.compile(r"arn:[^/]+:(?:foundation-model|inference-profile)/(.+)")
_GEOGRAPHY = re.compile(r"^[a-z-]+\.(?=anthropic\.)")


class Place(NamedTuple):
    """Where a call goes."""

    base_url: str
    root: str
    route: str
    region: str
    """Empty only for a gateway, which may need none."""
    service: aws.Service

    @property
    def scope(self) -> Scope:
        if not self.region:
            raise aws.unknown_region(self.region)
        return Scope(self.region, "bedrock-mantle" if self.service == "mantle" else "bedrock")


class Bedrock(ModelApi):
    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        super().__init__(descriptor, setup, environ)
        own = urlsplit(setup.base_url)
        self._own_host = aws.served_at(own.hostname or "")
        self._own_path = own.path.rstrip("/")
        self._default_region = (environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION", "")).strip()
        self.is_gateway = bool(setup.base_url) and self._own_host is None

    def spelled_out(self, path: str, headers: Mapping[str, str]) -> str:
        """The path with the region and service of the caller's signature, which Brake does not forward."""
        signature, parts = Signature.of(headers), _parts(path)
        if misspelled := _NOT_A_REGION.match(parts["route"]):
            aws.known(misspelled[1])  # Refuses a mistyped region, such as us-east1.
        if signature is None:
            return path
        region = parts["region"] or signature.scope.region
        if not re.fullmatch(aws.REGION, region):
            raise aws.unknown_region(region)
        runtime = "/runtime" if parts["runtime"] or signature.scope.service == "bedrock" else ""
        return f"/{region}{runtime}{parts['root'] or ''}{parts['route']}"

    def place(self, path: str) -> Place:
        parts = _parts(path)
        route, written_root = parts["route"], parts["root"] or ""
        own_service, own_region = self._own_host or (None, "")
        service: aws.Service = "runtime"
        root = ""
        if route.startswith("/inference-profiles"):
            service = "control"
        elif route.startswith("/messages"):
            service, root = "mantle", "/anthropic/v1"
        elif written_root or route.startswith(_OPENAI_ROUTES):
            on_runtime = written_root != "/v1" and (parts["runtime"] or own_service == "runtime")
            service, root = "runtime" if on_runtime else "mantle", written_root or "/openai/v1"
        in_arn = _ARN_REGION.search(unquote(route))
        region = own_region or parts["region"] or (in_arn[1] if in_arn else self._default_region)
        if not self.is_gateway and service != own_service:
            return Place(aws.url(service, region), root, route, region, service)
        if self._own_path:  # A base URL with a path stands for what the client's own base URL did.
            overlap = max(
                (
                    part
                    for part in ("", "/anthropic", "/openai", "/v1", root)
                    if self._own_path.endswith(part)
                ),
                key=len,
            )
            root = root.partition(overlap)[2] if overlap and overlap in root else written_root
        return Place(self.base_url, root, route, own_region or (region and aws.known(region)), service)

    def outbound(self, request: Request, endpoint: Endpoint | None) -> Outbound:
        place = self.place(request.path)
        return Outbound(place.root + place.route, request.body, place.base_url)

    def model_named(self, request: Request, parts: Mapping[str, str]) -> str:
        return unquote(super().model_named(request, parts))

    def destination(self, request: Request, endpoint: Endpoint, parts: Mapping[str, str]) -> Destination:
        to, place = super().destination(request, endpoint, parts), self.place(request.path)
        asked, models = self.model_named(request, parts), self.setup.models
        model = models.get(asked) or models.get(asked.rpartition("/")[2]) or _named_by(asked)
        is_in_path = "model" in parts
        can_count = endpoint.counter and (not is_in_path or "anthropic." in model)
        return structs.replace(
            to,
            price_namespace=to.price_namespace if self.setup.free else bedrock_namespace(model, place.region),
            format=FORMATS[_format_of(endpoint, model, request.body)],
            quirks=to.quirks if model == asked else to.quirks._replace(allows_downgrade=False),
            counter_path=place.root + _counter(endpoint, model) if can_count else "",
            model=model if is_in_path or model != asked else "",
            tier=tier_in(request.headers),
        )

    def _split(self, path: str) -> tuple[str, str]:
        parts = _parts(path)
        return parts["root"] or "", parts["route"]

    def _requote(self, request: Request, model: str, prices: PriceBook) -> Quote:
        before, marker, rest = request.path.partition("/model/")
        if marker:
            path = f"{before}{marker}{quote(model, safe=':')}/{rest.rpartition('/')[2]}"
            request = structs.replace(request, path=path)
        return self.quote(request, prices)


def _parts(path: str) -> re.Match[str]:
    parts = _PATH.fullmatch(path)
    assert parts is not None  # Any path is at least a route.
    return parts


def _named_by(asked: str) -> str:
    """The model that an id or an ARN stands for."""
    if not asked.startswith("arn:"):
        return asked
    if named := _ARN_OF_MODEL.fullmatch(asked):
        return named[1]
    entry = f'"{printable(asked.rpartition("/")[2], 80)}": "MODEL_ID"'
    raise unpriced(
        f"{printable(asked, 200)} does not say which model it runs, so it has no price",
        f'Name its model in Brake\'s settings: "providers": {{"bedrock": {{"models": {{{entry}}}}}}}',
    )


def _format_of(endpoint: Endpoint, model: str, body: bytes) -> str:
    """InvokeModel takes each model's own body."""
    if endpoint.format != "bedrock.claude":
        return endpoint.format
    if "embed" in model:
        return "bedrock.embedding"
    if "nova" in model:
        return "bedrock.converse"
    is_completion = "claude-v2" in model or "claude-instant" in model
    is_messages = "claude" in model and not (is_completion and b'"max_tokens_to_sample"' in body)
    return "bedrock.claude" if is_messages else "bedrock.native"


def _counter(endpoint: Endpoint, model: str) -> str:
    """Bedrock counts only under a model's plain id."""
    return endpoint.counter.format(model=quote(_GEOGRAPHY.sub("", model), safe=":"))

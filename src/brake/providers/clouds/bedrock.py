"""Bedrock, where a call's region and route choose its host, and its model chooses its format.

A path is `[/REGION][/runtime]` and then a route. It keeps `%2F` and `%3A` as the caller wrote them.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct, structs
from msgspec.json import Decoder

from brake.core.errors import BrakeError, unpriced
from brake.core.quirks import ErrorShape
from brake.core.text import printable
from brake.formats.base import Outbound, Quote, Request
from brake.formats.converse.reply import tier_in
from brake.formats.fields import parse
from brake.formats.free import FreeQuote
from brake.formats.quote import Destination, ModelQuote
from brake.formats.registry import FORMATS, FRAMINGS
from brake.pricing import PriceBook, bedrock_namespace
from brake.providers.auth.sigv4 import Scope, Signature
from brake.providers.clouds import aws
from brake.providers.descriptor import FREE, Descriptor, Endpoint
from brake.providers.model_api import ModelApi
from brake.providers.setup import Setup

_PATH = re.compile(
    rf"(?:/(?P<region>{aws.REGION}))?(?P<runtime>/runtime)?"
    r"(?P<root>/openai/v1|/anthropic/v1|/v1)?(?P<route>/.*)"
)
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
            aws.known(self.region)
        return Scope(self.region, "bedrock-mantle" if self.service == "mantle" else "bedrock")


class _Named(Struct):
    model: str = ""


_NAMED = Decoder(_Named)


class Bedrock(ModelApi):
    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        super().__init__(descriptor, setup, environ)
        own = urlsplit(setup.base_url)
        self._own_host = aws.served_at(own.hostname or "")
        self._own_path = own.path.rstrip("/")
        self._default_region = (environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION", "")).strip()
        self.is_gateway = bool(setup.base_url) and self._own_host is None

    def spelled_out(self, path: str, headers: Mapping[str, str]) -> str:
        """The path with what only a signature says, as the signature does not go on."""
        signature, parts = Signature.of(headers), _PATH.fullmatch(path)
        if signature is None or parts is None:
            return path
        region = parts["region"] or signature.scope.region
        if not re.fullmatch(aws.REGION, region):
            aws.known(region)
        runtime = "/runtime" if parts["runtime"] or signature.scope.service == "bedrock" else ""
        return f"/{region}{runtime}{parts['root'] or ''}{parts['route']}"

    def place(self, path: str) -> Place:
        parts = _PATH.fullmatch(path)
        assert parts is not None  # Any path is at least a route.
        route, written_root = parts["route"], parts["root"] or ""
        own_service, own_region = self._own_host or (None, "")
        service: aws.Service = "runtime"
        root = ""
        if route.startswith("/inference-profiles"):
            service = "control"
        elif route.startswith("/messages"):
            service, root = "mantle", "/anthropic/v1"
        elif not route.startswith("/model/"):
            on_runtime = written_root != "/v1" and (parts["runtime"] or own_service == "runtime")
            service, root = "runtime" if on_runtime else "mantle", written_root or "/openai/v1"
        in_arn = _ARN_REGION.search(unquote(route))
        region = own_region or parts["region"] or (in_arn[1] if in_arn else self._default_region)
        if not self.is_gateway and service != own_service:
            return Place(aws.url(service, region), root, route, region, service)
        if self._own_path:  # A base URL with a path stands for what the client's own base URL did.
            overlap = max(
                (part for part in ("", "/anthropic", "/openai", "/v1", root) if self._own_path.endswith(part)),
                key=len,
            )
            root = root.partition(overlap)[2] if overlap and overlap in root else written_root
        return Place(self.base_url, root, route, own_region or (region and aws.known(region)), service)

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        place = self.place(request.path)
        found = self.find(request.method, place.route)
        if found is None or (request.body and not found[0].takes_body):
            return self._unlisted(request, place, prices)
        endpoint, match = found
        path = place.root + place.route
        if endpoint.format == FREE:
            return FreeQuote(Outbound(path, request.body, place.base_url))
        in_path = unquote(match.groupdict().get("model", ""))
        asked = in_path or (parse(_NAMED, request.body) or _Named()).model
        mapped = self.setup.models.get(asked) or self.setup.models.get(asked.rpartition("/")[2])
        model = mapped or self._named_by(asked, prices, request.at)
        quirks = endpoint.quirks or self.descriptor.quirks
        destination = Destination(
            provider=self.id,
            price_namespace=bedrock_namespace(model, place.region),
            format=FORMATS[_format_of(endpoint, model, request.body)],
            framing=FRAMINGS[endpoint.framing],
            quirks=quirks._replace(allows_downgrade=False) if model != asked else quirks,
            path=path,
            counter_path=place.root + _counter(endpoint, model),
            model=model if in_path or mapped else "",
            streamed=endpoint.streamed,
            regional=False,
            requote=self._requote,
            base_url=place.base_url,
            tier=tier_in(request.headers),
        )
        if not endpoint.counter or (in_path and "anthropic." not in model):
            destination = structs.replace(destination, counter_path="")
        return ModelQuote(destination, request, prices)

    def error_shape(self, path: str) -> ErrorShape:
        parts = _PATH.fullmatch(path)
        return super().error_shape(parts["route"] if parts else path)

    def _unlisted(self, request: Request, place: Place, prices: PriceBook) -> Quote:
        from brake.formats.common import unmetered
        raise unmetered(f"{printable(request.method, 20)} {printable(place.root + place.route, 120)} on {self.id}")

    def _requote(self, request: Request, model: str, prices: PriceBook) -> Quote:
        before, marker, rest = request.path.partition("/model/")
        if marker:
            path = f"{before}{marker}{quote(model, safe=':')}/{rest.rpartition('/')[2]}"
            request = structs.replace(request, path=path)
        return self.quote(request, prices)

    def _named_by(self, asked: str, prices: PriceBook, at: int) -> str:
        """The model that an id or an ARN stands for."""
        if named := _ARN_OF_MODEL.fullmatch(asked):
            return named[1]
        if asked.startswith("arn:") and prices.find(self.price_namespace, asked, at) is None:
            raise _names_no_model(asked)
        return asked


def _names_no_model(arn: str) -> BrakeError:
    entry = f'"{printable(arn.rpartition("/")[2], 80)}": "us.anthropic.claude-sonnet-5-6"'
    return unpriced(
        f"{printable(arn, 200)} does not say which model it runs, so it has no price",
        f'Name its model in Brake\'s settings, as in "providers": {{"bedrock": {{"models": {{{entry}}}}}}}',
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

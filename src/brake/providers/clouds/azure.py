"""Azure OpenAI and Foundry, where the host is the user's own resource and a call names a deployment."""

import json
import re
from collections.abc import Mapping

from msgspec import structs

from brake.core.errors import BrakeError, unpriced
from brake.core.quirks import ErrorShape, Quirks
from brake.core.text import printable
from brake.formats.base import Outbound, Quote, Request
from brake.formats.quote import Destination
from brake.pricing import PriceBook, zoned, zones_of
from brake.providers.clouds.azure_resources import Resources, whole_path
from brake.providers.descriptor import Descriptor, Endpoint
from brake.providers.model_api import ModelApi
from brake.providers.setup import Setup

_UPLOADS_ROOT = re.compile(r"/(?:openai|anthropic)(?:/v1)?(?=/(?:files|uploads|vector_stores|containers))")
# OpenAI's newer models refuse `max_tokens`. Its oldest, and other makers' here, know no other limit.
_TAKES_COMPLETION_LIMIT = re.compile(r"gpt-(?!3|4$|4-)|o\d|codex|model-router", re.IGNORECASE)


class Azure(ModelApi):
    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        super().__init__(descriptor, setup, environ)
        self._resources = Resources(setup.base_url, environ)

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        request = structs.replace(request, path=whole_path(request.path))
        try:
            return super().quote(request, prices)
        except BrakeError as refusal:
            if refusal.kind == "unpriced_route" and (name := self._unknown_deployment(request, prices)):
                raise _needs_map(name) from None
            raise

    def has_resource_at(self, host: str) -> bool:
        return self._resources.has(host)

    def outbound(self, request: Request, endpoint: Endpoint | None) -> Outbound:
        base_url, path = self._resources.address(request.path)
        return Outbound(path, request.body, base_url)

    def destination(self, request: Request, endpoint: Endpoint, parts: Mapping[str, str]) -> Destination:
        to = super().destination(request, endpoint, parts)
        deployment = self.model_named(request, parts)
        model, namespace = self.setup.models.get(deployment, deployment), to.price_namespace
        zone, slash, name = model.partition("/")
        if slash and zone.lower() in zones_of(self.id):
            model, namespace = name, zoned(namespace, zone.lower())
        # The passages that a search of these finds are billed as input.
        has_sources = "data_sources" in request.fields
        return structs.replace(
            to,
            model=model,
            price_namespace=namespace,
            deployment=deployment,
            model_header="x-ms-served-model",
            open_ended=has_sources,
            quirks=_quirks(to.quirks, model, has_sources),
            counter_path=to.counter_path and self._resources.address(endpoint.counter)[1],
        )

    def error_shape(self, path: str) -> ErrorShape:
        return "anthropic" if whole_path(path).startswith("/anthropic/") else "openai"

    def _split(self, path: str) -> tuple[str, str]:
        """Azure's routes include their version. An upload's is split off, so that `free_routes` knows it."""
        root = _UPLOADS_ROOT.match(path)
        return (root[0], path[root.end() :]) if root else ("", path)

    def _unknown_deployment(self, request: Request, prices: PriceBook) -> str:
        found = self.find(request.method, request.path)
        parts = found[1].groupdict() if found else {}
        if found is None or not ("model" in parts or request.body.lstrip().startswith(b"{")):
            return ""
        name = self.model_named(request, parts)
        asked = (self.price_namespace, name[:200], request.at)
        return "" if name in self.setup.models or prices.find(*asked) or prices.media(*asked) else name


def _quirks(quirks: Quirks, model: str, has_sources: bool) -> Quirks:
    # Nothing says that the resource has a deployment of the cheaper model.
    quirks = quirks._replace(allows_downgrade=False)
    if not _TAKES_COMPLETION_LIMIT.match(model):
        quirks = quirks._replace(chat_limits=("max_tokens", "max_completion_tokens"))
    if has_sources:
        quirks = quirks._replace(always_reports_usage=True)  # Azure refuses `stream_options` beside them.
    return quirks


def _needs_map(deployment: str) -> BrakeError:
    name = printable(deployment, 80)
    example = json.dumps({"providers": {"azure": {"models": {name: "MODEL"}}}}, ensure_ascii=False)
    return unpriced(
        f"The name of the Azure deployment {name} does not say which model it runs, so it has no price",
        f"Name its model, such as gpt-5.5, in the models map of Brake's settings file: {example}",
    )

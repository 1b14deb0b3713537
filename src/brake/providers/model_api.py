"""A provider of models. Its route table says which wire format reads each path."""

import re
from collections.abc import Mapping

from msgspec import structs

from brake.core.quirks import ErrorShape
from brake.core.text import printable
from brake.formats.base import Outbound, Quote, Request
from brake.formats.common import unmetered
from brake.formats.free import FreeQuote
from brake.formats.quote import Destination, ModelQuote
from brake.formats.registry import FORMATS, FRAMINGS
from brake.pricing import PriceBook
from brake.providers.descriptor import FREE, Descriptor, Endpoint
from brake.providers.provider import Provider
from brake.providers.setup import Setup


class ModelApi(Provider):
    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        super().__init__(descriptor, setup, environ)
        versions = descriptor.versions
        self._version = re.compile(f"{versions.in_path}(?=/)")
        self._base_has_version = bool(re.search(f"//[^/]+.*{versions.in_base_url}", self.base_url))
        self._base_has_api = self.base_url.rstrip("/").endswith("/api")
        self._regional = bool(descriptor.regional_url and re.match(descriptor.regional_url, self.base_url))

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        version, route = self._split(request.path)
        found = self.find(request.method, route)
        if found is None or (request.body and not found[0].takes_body):
            # Any other route may bill outside its reply.
            raise unmetered(f"{printable(request.method, 20)} {printable(request.path, 120)} on {self.id}")
        endpoint, match = found
        root = self._root(endpoint, version)
        if endpoint.format == FREE:
            return FreeQuote(Outbound(root + route, request.body))
        parts = match.groupdict()
        destination = Destination(
            provider=self.id,
            price_namespace=self.price_namespace,
            format=FORMATS[endpoint.format],
            framing=FRAMINGS[endpoint.framing],
            quirks=endpoint.quirks or self.descriptor.quirks,
            path=root + route,
            counter_path=endpoint.counter and root + endpoint.counter.format_map(parts),
            model=parts.get("model", ""),
            streamed=endpoint.streamed,
            regional=self._regional,
            requote=self._requote,
        )
        return ModelQuote(destination, request, prices)

    def error_shape(self, path: str) -> ErrorShape:
        found = self.find("POST", self._split(path)[1])
        if found is None or found[0].format == FREE:
            return self.descriptor.error_shape
        return FORMATS[found[0].format].error_shape

    def _requote(self, request: Request, model: str, prices: PriceBook) -> Quote:
        version, route = self._split(request.path)
        found = self.find(request.method, route)
        if found and "model" in found[1].groupdict():
            start, end = found[1].span("model")
            request = structs.replace(request, path=version + route[:start] + model + route[end:])
        return self.quote(request, prices)

    def _split(self, path: str) -> tuple[str, str]:
        """A path's version, which some clients leave out, and the rest."""
        version = self._version.match(path)
        return (version[0], path[version.end() :]) if version else ("", path)

    def _root(self, endpoint: Endpoint, version: str) -> str:
        """What goes between the base URL and a route. People copy base URLs with and without the version."""
        if self._base_has_version:
            return ""
        versions = self.descriptor.versions
        root = versions.root if endpoint.root is None else endpoint.root
        if version and versions.keeps_callers:
            root = version
        return root.removeprefix("/api") if self._base_has_api else root

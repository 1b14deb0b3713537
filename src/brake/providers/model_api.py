"""A provider of models. Its route table says which wire format reads each path."""

import re
from collections.abc import Mapping

from msgspec import structs

from brake.core.errors import BrakeError, invalid_request
from brake.core.quirks import ErrorShape
from brake.formats.base import Outbound, Quote, Request
from brake.formats.free import FreeQuote
from brake.formats.media.order import Source
from brake.formats.media.quote import MediaQuote
from brake.formats.media.registry import MEDIA
from brake.formats.quote import Destination, ModelQuote
from brake.formats.registry import FORMATS, FRAMINGS
from brake.pricing import FREE as FREE_ZONE
from brake.pricing import PriceBook, zoned
from brake.providers import free_routes, priced_routes, wrong_routes
from brake.providers.apis import links
from brake.providers.descriptor import FREE, Descriptor, Endpoint
from brake.providers.provider import Provider
from brake.providers.setup import Setup

_OWN_ROOT = re.compile(r"/api/|(?:/[^/]+)?/v\d\w*/")


class ModelApi(Provider):
    """A cloud's subclass overrides `destination`, `outbound` or `is_free`."""

    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        super().__init__(descriptor, setup, environ)
        versions = descriptor.versions
        # A client and its base URL may each add the version. The client's is the last.
        self._version = re.compile(f"(?:(?P<last>{versions.in_path})(?=/))+")
        self._base_has_version = bool(re.search(f"//[^/]+.*{versions.in_base_url}", self.base_url))
        self._base_has_api = self.base_url.rstrip("/").endswith("/api")
        self._regional = bool(descriptor.regional_url and re.match(descriptor.regional_url, self.base_url))

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        if request.query and free_routes.overrides_method(request):
            raise invalid_request("the query overrides the method, so the call cannot be priced.")
        found = self.find(request.method, self._split(request.path)[1])
        if found is None or (request.body and not found[0].takes_body):
            return self._unlisted(request, prices)
        endpoint, match = found
        if endpoint.format == FREE:
            return FreeQuote(self.outbound(request, endpoint))
        try:
            if endpoint.format in MEDIA:
                return self._media(request, endpoint, match.groupdict(), prices)
            return ModelQuote(self.destination(request, endpoint, match.groupdict()), request, prices)
        except BrakeError as refusal:
            # A model with no price needs one of its own, and has its own advice.
            if refusal.kind != "unpriced_route" or refusal.advice:
                raise
            if flat := self._flat(request, endpoint, prices):
                return flat
            advice = priced_routes.how_to_price(self.id, request.method, request.path)
            refusal.advice = refusal.fields["detail"] = advice
            raise

    def outbound(self, request: Request, endpoint: Endpoint | None) -> Outbound:
        """Where any call goes, free or not. `endpoint` is None for a route that is not in the table."""
        version, route = self._split(request.path)
        if endpoint is None and not version and (_OWN_ROOT.match(route) or not self.descriptor.client_path):
            return Outbound(route, request.body)  # The client has written the provider's whole path.
        return Outbound(self._root(endpoint, version) + route, request.body)

    def destination(self, request: Request, endpoint: Endpoint, parts: Mapping[str, str]) -> Destination:
        """How a metered call is read and priced. `parts` are what the endpoint's path captured."""
        to, format = self.outbound(request, endpoint), FORMATS[endpoint.format]
        quirks, model = endpoint.quirks or self.descriptor.quirks, parts.get("model", "")
        if self.setup.models and (behind := self.setup.models.get(self.model_named(request, parts))):
            model, quirks = behind, quirks._replace(allows_downgrade=False)
        root = self._root(endpoint, self._split(request.path)[0])
        return Destination(
            provider=self.id,
            price_namespace=self._namespace(self.is_free(request, parts)),
            format=format,
            framing=FRAMINGS[endpoint.framing],
            quirks=quirks,
            path=to.path,
            counter_path=endpoint.counter and root + endpoint.counter.format_map(parts),
            model=model,
            streamed=endpoint.streamed,
            regional=self._regional,
            requote=self._requote,
            base_url=to.base_url,
        )

    def is_free(self, request: Request, parts: Mapping[str, str]) -> bool:
        """The call's model costs nothing. It is still admitted, so kills and loop rules hold."""
        return self.setup.free

    def model_named(self, request: Request, parts: Mapping[str, str]) -> str:
        """The model as the caller wrote it. This parses the body if the path names none."""
        return parts.get("model") or request.fields.string("model")

    def listed(self, method: str, path: str) -> Endpoint | None:
        return super().listed(method, self._split(path)[1])

    def error_shape(self, path: str) -> ErrorShape:
        found = self.find("POST", self._split(path)[1])
        if found is None or found[0].format not in FORMATS:
            return self.descriptor.error_shape
        return FORMATS[found[0].format].error_shape

    def rewrite_reply(self, body: bytes, proxy_url: str) -> bytes:
        origins = (self.base_url.rstrip("/"), self.descriptor.base_url)
        return links.rewrite(body, origins, proxy_url, lambda path: True, self.key_parameters)

    def _media(
        self, request: Request, endpoint: Endpoint, parts: Mapping[str, str], prices: PriceBook
    ) -> Quote:
        namespace = self._namespace(self.setup.free)
        source = Source(request, prices, namespace, parts.get("model", ""), self.setup.models)
        return MediaQuote(MEDIA[endpoint.format](source), self.outbound(request, endpoint))

    def _namespace(self, is_free: bool) -> str:
        return zoned(self.price_namespace, FREE_ZONE) if is_free else self.price_namespace

    def _unlisted(self, request: Request, prices: PriceBook) -> Quote:
        if flat := self._flat(request, None, prices):
            return flat
        method, path, route = request.method, request.path, self._split(request.path)[1]
        if free_routes.is_free(request, route):
            return FreeQuote(self.outbound(request, None), priced_routes.asks_for_stream(request))
        if cause := self._misspelling(method, path, route):
            raise wrong_routes.wrong_address(self.id, method, path, cause)
        raise priced_routes.no_route(self.id, method, path)  # It may bill outside its reply.

    def _misspelling(self, method: str, path: str, route: str) -> str:
        if doubled := wrong_routes.doubled_part(f"/{self.descriptor.prefix}{path}"):
            return f"it has {doubled} twice"
        if self._split(path.rstrip("/") + "/")[1] == "/":
            return "it is only the base URL"
        if route.endswith("/") and self.find(method, route.rstrip("/")):
            return "it ends with a slash"
        for slash in re.finditer(r"(?<=.)/", route[:200]):
            head, tail = route[: slash.start()], route[slash.start() :]
            if self._is_metered(method, head) and self._is_metered(method, self._split(tail)[1]):
                return f"the base URL ends with the route {head}"
        return ""

    def _is_metered(self, method: str, route: str) -> bool:
        found = self.find(method, route)
        return found is not None and found[0].format in FORMATS

    def _flat(self, request: Request, endpoint: Endpoint | None, prices: PriceBook) -> Quote | None:
        version, route = self._split(request.path)
        paths = (request.path, (version or self.descriptor.versions.root) + route, route)
        return priced_routes.quote(self.id, request, paths, prices, lambda: self.outbound(request, endpoint))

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
        return (version["last"], path[version.end() :]) if version else ("", path)

    def _root(self, endpoint: Endpoint | None, version: str) -> str:
        """What goes between the base URL and a route. People copy base URLs with and without the version."""
        if self._base_has_version:
            return ""
        versions = self.descriptor.versions
        root = versions.root if endpoint is None or endpoint.root is None else endpoint.root
        if version and versions.keeps_callers:
            root = version
        return root.removeprefix("/api") if self._base_has_api else root

"""Vertex AI, where the location in a call's path chooses its host and its price."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from msgspec import structs

from brake.core.errors import BrakeError, invalid_request
from brake.core.quirks import ErrorShape
from brake.core.text import printable
from brake.formats.base import Outbound, Quote, Request
from brake.formats.quote import Destination
from brake.pricing import PriceBook, zoned
from brake.providers.builtin.vertex import CLAUDE_URL_VARIABLE, GEMINI_URL_VARIABLE
from brake.providers.clouds import google
from brake.providers.clouds.variables import named_urls
from brake.providers.descriptor import Descriptor, Endpoint
from brake.providers.model_api import ModelApi
from brake.providers.setup import Setup

_VERSIONS = re.compile(r"(?:(/v1(?:beta1)?)(?=/))*")
_LAST_VERSION = re.compile(r"/v1(?:beta1)?$")
_LOCATION = re.compile(r"/projects/[^/]+/locations/([^/]+)")
_CLAUDE = "/publishers/anthropic/"
_TIER_HEADER = "X-Vertex-AI-LLM-Shared-Request-Type"


class Vertex(ModelApi):
    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        super().__init__(descriptor, setup, environ)
        # A gateway that the user named for one maker's clients must not get the other's prompts.
        chosen = setup.base_url.rstrip("/")
        for_claude = named_urls(environ, CLAUDE_URL_VARIABLE)
        for_others = named_urls(environ, GEMINI_URL_VARIABLE)
        is_from_variable = chosen in (*for_claude, *for_others)
        self._claude_url = "".join(for_claude) if is_from_variable else chosen
        self._other_url = "".join(for_others) if is_from_variable else chosen
        self._claude_url_is_whole = is_from_variable

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        if request.path == "/":
            raise invalid_request(
                "this Vertex AI call names no project, location or model. Set GOOGLE_CLOUD_PROJECT, and"
                f" end google-genai's base URL with /vertex{google.URL_MARK}."
            )
        self._location(request.path)  # Refuses an unknown location, on any route.
        return super().quote(request, prices)

    def outbound(self, request: Request, endpoint: Endpoint | None) -> Outbound:
        version, rest = _without_version(request.path)
        base_url = self._chosen_url(rest)
        if not base_url:
            base_url = f"https://{google.host_of(self._location(request.path))}"
        elif _CLAUDE in rest and self._claude_url_is_whole:  # Anthropic's clients add no version to it.
            return Outbound(rest, request.body, base_url)
        if rest.startswith("/upload/"):
            return Outbound(rest, request.body, _LAST_VERSION.sub("", base_url))
        return Outbound((version or "/v1") + rest, request.body, _LAST_VERSION.sub("", base_url))

    def destination(self, request: Request, endpoint: Endpoint, parts: Mapping[str, str]) -> Destination:
        to = super().destination(request, endpoint, parts)
        place = to.path.removesuffix(self._split(request.path)[1])
        is_global = self._location(request.path) == google.GLOBAL
        return structs.replace(
            to,
            counter_path=to.counter_path and place + endpoint.counter.format_map(parts),
            # As a zone, since Claude's replies have an `inference_geo` that would undo `regional`.
            price_namespace=to.price_namespace if is_global else zoned(to.price_namespace, "regional"),
            tier=request.headers.get(_TIER_HEADER, "").strip(),
        )

    def error_shape(self, path: str) -> ErrorShape:
        return "anthropic" if _CLAUDE in path else super().error_shape(path)

    def _chosen_url(self, path: str) -> str:
        return self._claude_url if _CLAUDE in path else self._other_url

    def _location(self, path: str) -> str:
        """The path's, else that of the user's base URL. It goes into a host name, so it is checked here."""
        chosen = self._chosen_url(path)
        of_host = google.location_of(urlsplit(chosen).hostname or "") if chosen else None
        found = _LOCATION.match(_without_version(path)[1])
        if found is None:
            return of_host or google.GLOBAL
        if found[1] != of_host and google.host_of(found[1]) is None:
            raise BrakeError(
                "invalid_request",
                f'brake: Vertex AI has no location "{printable(found[1], 60)}".',
                advice="Set GOOGLE_CLOUD_LOCATION, or CLOUD_ML_REGION for Claude, to global, us, eu"
                " or a region such as us-east5.",
            )
        return found[1]


def _without_version(path: str) -> tuple[str, str]:
    """A base URL and its client may both add a version, or neither. The client's is the last."""
    versions = _VERSIONS.match(path)
    return (versions[1] or "", path[versions.end() :]) if versions else ("", path)

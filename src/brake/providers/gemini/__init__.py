"""The Gemini API's generateContent, streamed and not."""

import re
from collections.abc import MutableMapping

from brake.formats.base import Query, Quote, Request
from brake.formats.fields import Fields
from brake.pricing import PriceBook
from brake.providers.gemini.meter import GeminiServer
from brake.providers.gemini.quote import GenerateQuote

_VERSION = re.compile(r"^/v1(?:beta|alpha)?(?=/)")
_METHOD = re.compile(r"/models/([^/:]+):(generateContent|streamGenerateContent|countTokens)")


class Gemini(GeminiServer):
    id = "gemini"
    base_url = "https://generativelanguage.googleapis.com"
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    error_style = "gemini"
    root = "/v1beta"

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        route = self.route(request)
        match = _METHOD.fullmatch(route)
        if not match or request.method != "POST":
            # Google takes a method override, so a GET to a path with a verb is not a mere look-up.
            return self.other_route(request, "" if ":" in route else route)
        if match[2] == "countTokens":
            return self.free(request, route)
        return GenerateQuote(self, request, prices, Fields.of_body(request.body, proto=True), match[1])

    def route(self, request: Request) -> str:
        return _VERSION.sub("", request.path)

    def root_for(self, request: Request) -> str:
        """Its versions differ in what they take, so a call keeps the one that it came with."""
        version = _VERSION.match(request.path)
        return version[0] if version else self.root

    def authorize(self, secret: str, headers: MutableMapping[str, str], query: Query) -> None:
        headers["x-goog-api-key"] = secret

"""Anthropic's Messages API."""

from collections.abc import MutableMapping

from brake.formats.base import Query, Quote, Request
from brake.formats.fields import Fields
from brake.pricing import PriceBook
from brake.providers.anthropic.quote import MessagesQuote
from brake.providers.origin import ModelProvider


class Anthropic(ModelProvider):
    id = "anthropic"
    base_url = "https://api.anthropic.com"
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    error_style = "anthropic"

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        route = self.route(request)
        if request.method == "POST" and route == "/messages":
            body = Fields.of_body(request.body)
            return MessagesQuote(self, request, prices, body, body.string("model"))
        if request.method == "POST" and route == "/messages/count_tokens":
            return self.free(request, route)
        return self.other_route(request, route)

    def authorize(self, secret: str, headers: MutableMapping[str, str], query: Query) -> None:
        if secret.startswith("sk-ant-oat"):  # A subscription's token is taken only as a bearer.
            super().authorize(secret, headers, query)
        else:
            headers["x-api-key"] = secret

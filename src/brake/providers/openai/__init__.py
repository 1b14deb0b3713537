"""OpenAI's APIs, and the providers that speak them."""

import re

from brake.formats.base import Quote, Request
from brake.formats.fields import Fields
from brake.pricing import PriceBook
from brake.providers.openai.chat import ChatQuote
from brake.providers.openai.embeddings import EmbeddingsQuote
from brake.providers.openai.openrouter import RoutedChatQuote
from brake.providers.openai.responses import ResponsesQuote, SubscriptionQuote
from brake.providers.openai.shared import OpenAIQuote, OpenAIServer

_STORED_RESPONSE = re.compile(r"/responses/resp_\w+(?:/input_items)?")
_REGIONAL_HOST = re.compile(r"https://\w+\.api\.openai\.com(?:[:/]|$)")


class Compatible(OpenAIServer):
    """A server from the settings."""

    needs_key = False
    paid_routes: dict[str, type[OpenAIQuote]] = {
        "/chat/completions": ChatQuote,
        "/responses": ResponsesQuote,
        "/embeddings": EmbeddingsQuote,
    }

    def __init__(self, id: str, base_url: str) -> None:
        super().__init__()
        self.id = id
        self.base_url = base_url

    def quote(self, request: Request, prices: PriceBook) -> Quote:
        route = self.route(request)
        if request.method == "POST" and route in self.paid_routes:
            body = Fields.of_body(request.body)
            return self.paid_routes[route](self, request, prices, body, body.string("model"))
        return self.other_route(request, route)


class OpenAI(Compatible):
    key_variables = ("OPENAI_API_KEY",)
    needs_key = True
    is_openai = True
    chat_limits = ("max_completion_tokens", "max_tokens")

    def __init__(self) -> None:
        super().__init__("openai", "https://api.openai.com")

    def is_regional(self) -> bool:
        return bool(_REGIONAL_HOST.match(self.base_url))

    def other_route(self, request: Request, route: str) -> Quote:
        if request.method == "POST" and route in ("/responses/input_tokens", "/moderations"):
            return self.free(request, route)
        if request.method in ("GET", "DELETE") and _STORED_RESPONSE.fullmatch(route):
            return self.free(request, route)
        return super().other_route(request, route)


class ChatGPT(Compatible):
    """Where Codex goes on a ChatGPT login. Its calls are charged at OpenAI's list prices."""

    root = ""
    needs_key = True
    is_openai = True
    paid_routes = {"/responses": SubscriptionQuote}

    def __init__(self) -> None:
        super().__init__("openai", "https://chatgpt.com/backend-api/codex")


class OpenRouter(Compatible):
    root = "/api/v1"
    key_variables = ("OPENROUTER_API_KEY",)
    needs_key = True
    always_reports_usage = True
    paid_routes = {"/chat/completions": RoutedChatQuote, "/embeddings": EmbeddingsQuote}

    def __init__(self) -> None:
        super().__init__("openrouter", "https://openrouter.ai")


class DeepSeek(Compatible):
    key_variables = ("DEEPSEEK_API_KEY",)
    needs_key = True
    chat_limits = ("max_tokens",)
    paid_routes = {"/chat/completions": ChatQuote}

    def __init__(self) -> None:
        super().__init__("deepseek", "https://api.deepseek.com")

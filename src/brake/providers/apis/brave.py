"""Brave Search. No parameter changes a price. Answers is left out: it bills by the token, with no bound."""

from brake.providers.apis.api import Endpoint, PaidApi, flat


class Brave(PaidApi):
    id = "brave"
    base_url = "https://api.search.brave.com"
    key_variables = ("BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY")
    key_headers = ("x-subscription-token",)
    endpoints = (
        Endpoint("GET", "/res/v1/web/search", flat("search")),
        Endpoint("GET", "/res/v1/news/search", flat("search")),
        Endpoint("GET", "/res/v1/images/search", flat("search")),
        Endpoint("GET", "/res/v1/videos/search", flat("search")),
        Endpoint("GET", "/res/v1/llm/context", flat("search")),
        Endpoint("GET", "/res/v1/suggest/search", flat("suggest")),
        Endpoint("GET", "/res/v1/spellcheck/search", flat("spellcheck")),
    )

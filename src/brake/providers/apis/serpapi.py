"""SerpApi. Every success counts as a search, even an empty one; a reply doesn't say if it was cached."""

from brake.providers.apis.api import Endpoint, PaidApi, flat


class SerpApi(PaidApi):
    id = "serpapi"
    base_url = "https://serpapi.com"
    key_variables = ("SERPAPI_API_KEY", "SERPAPI_KEY")
    key_parameters = ("api_key",)
    link_origins = (base_url,)
    endpoints = (
        Endpoint("GET", "/search", flat("search")),
        Endpoint("GET", "/search.json", flat("search")),
        Endpoint("GET", "/search.html", flat("search")),
        Endpoint("GET", "/searches/*", None),
        Endpoint("GET", "/locations.json", None),
        Endpoint("GET", "/account", None),
        Endpoint("GET", "/account.json", None),
    )

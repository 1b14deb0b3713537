"""The maps and search APIs. An endpoint's format names the function in `apis` that prices it."""

from brake.providers.descriptor import API_SILENCE_SECONDS, FREE, Auth, Descriptor, Endpoint

# For APIs that crawl or reason before they send a byte. Their own SDKs wait this long.
_SLOW_SILENCE_SECONDS = 150


def paid_api(id: str, base_url: str, *endpoints: Endpoint) -> Descriptor:
    """An API that is not a model's. `_replace` sets other fields, such as where its key goes."""
    return Descriptor(
        id,
        id,
        base_url,
        endpoints,
        is_model_api=False,
        max_body=1024 * 1024,
        silence_seconds=API_SILENCE_SECONDS,
        key_headers=(),
        key_parameters=(),
    )


def _google(prefix: str, base_url: str, *endpoints: Endpoint) -> Descriptor:
    """Google Maps Platform has three origins, which share one id and one key."""
    return paid_api("google-maps", base_url, *endpoints)._replace(
        prefix=prefix,
        key_variables=("GOOGLE_MAPS_KEY", "GOOGLE_MAPS_API_KEY"),
        auth=Auth("header", "x-goog-api-key", ""),
        key_headers=("x-goog-api-key", "authorization"),
        key_parameters=("key", "access_token"),
        request_rules="google",
    )


APIS = (
    _google(
        "google-maps",
        "https://maps.googleapis.com",
        Endpoint("GET", "/maps/api/geocode/json", "google.geocode"),
        Endpoint("GET", "/maps/api/geocode/xml", "google.geocode"),
    )._replace(auth=Auth("query", "key", ""), key_headers=()),
    _google(
        "google-places",
        "https://places.googleapis.com",
        Endpoint("POST", "/v1/places:searchText", "google.text_search"),
        Endpoint("POST", "/v1/places:searchNearby", "google.nearby_search"),
        Endpoint("POST", "/v1/places:autocomplete", "google.autocomplete"),
        Endpoint("GET", "/v1/places/*", "google.details"),
        Endpoint("GET", "/v1/places/*/photos/*/media", "google.photo"),
    ),
    _google(
        "google-routes",
        "https://routes.googleapis.com",
        Endpoint("POST", "/directions/v2:computeRoutes", "google.route"),
        Endpoint("POST", "/distanceMatrix/v2:computeRouteMatrix", "google.matrix"),
    ),
    paid_api(
        "tavily",
        "https://api.tavily.com",
        Endpoint("POST", "/search", "tavily.search"),
        Endpoint("POST", "/extract", "tavily.extract"),
        Endpoint("POST", "/map", "tavily.map"),
        Endpoint("POST", "/crawl", "tavily.crawl"),
    )._replace(
        key_variables=("TAVILY_API_KEY",),
        key_shapes=(("a Tavily key", "tvly-"),),
        key_headers=("authorization",),
        key_field="api_key",
        silence_seconds=_SLOW_SILENCE_SECONDS,
    ),
    paid_api(
        "exa",
        "https://api.exa.ai",
        Endpoint("POST", "/search", "exa.search"),
        Endpoint("POST", "/findSimilar", "exa.find_similar"),
        Endpoint("POST", "/contents", "exa.contents"),
        Endpoint("POST", "/answer", "exa.answer"),
    )._replace(
        key_variables=("EXA_API_KEY",),
        base_url_variables=("EXA_BASE_URL",),
        auth=Auth("header", "x-api-key", ""),
        key_headers=("x-api-key", "authorization"),
        silence_seconds=_SLOW_SILENCE_SECONDS,
    ),
    # No parameter changes a price. Answers is left out: it bills by the token, with no bound.
    paid_api(
        "brave",
        "https://api.search.brave.com",
        Endpoint("GET", "/res/v1/web/search", "flat:search"),
        Endpoint("GET", "/res/v1/news/search", "flat:search"),
        Endpoint("GET", "/res/v1/images/search", "flat:search"),
        Endpoint("GET", "/res/v1/videos/search", "flat:search"),
        Endpoint("GET", "/res/v1/llm/context", "flat:search"),
        Endpoint("POST", "/res/v1/llm/context", "flat:search"),
        Endpoint("GET", "/res/v1/suggest/search", "flat:suggest"),
        Endpoint("GET", "/res/v1/spellcheck/search", "flat:spellcheck"),
    )._replace(
        key_variables=("BRAVE_API_KEY", "BRAVE_SEARCH_API_KEY"),
        auth=Auth("header", "x-subscription-token", ""),
        key_headers=("x-subscription-token",),
    ),
    # Every success counts as a search, even an empty one, and a reply doesn't say if it was cached.
    paid_api(
        "serpapi",
        "https://serpapi.com",
        Endpoint("GET", "/search", "flat:search"),
        Endpoint("GET", "/search.json", "flat:search"),
        Endpoint("GET", "/search.html", "flat:search"),
        Endpoint("GET", "/searches/*", FREE),
        Endpoint("GET", "/locations.json", FREE),
        Endpoint("GET", "/account", FREE),
        Endpoint("GET", "/account.json", FREE),
    )._replace(
        key_variables=("SERPAPI_API_KEY", "SERPAPI_KEY"),
        auth=Auth("query", "api_key", ""),
        key_parameters=("api_key",),
        link_origins=("https://serpapi.com",),
        untouched=(r"GET /(?:[a-z-]+-api|pricing|blog/.*)?",),  # Its manual is on the same host.
    ),
)

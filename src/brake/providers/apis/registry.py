"""The paid APIs, by the path prefix that reaches each."""

from collections.abc import Iterable

from brake.providers.apis.brave import Brave
from brake.providers.apis.custom import Custom
from brake.providers.apis.definition import CustomApi
from brake.providers.apis.exa import Exa
from brake.providers.apis.google.geocoding import Geocoding
from brake.providers.apis.google.places import Places
from brake.providers.apis.google.routes import Routes
from brake.providers.apis.serpapi import SerpApi
from brake.providers.apis.tavily import Tavily
from brake.providers.base import Provider


def paid_apis(custom: Iterable[CustomApi]) -> dict[str, Provider]:
    return {
        "google-maps": Geocoding(),
        "google-places": Places(),
        "google-routes": Routes(),
        "tavily": Tavily(),
        "exa": Exa(),
        "brave": Brave(),
        "serpapi": SerpApi(),
        **{f"custom/{definition.id}": Custom(definition) for definition in custom},
    }

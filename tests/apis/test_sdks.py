"""The providers' official Python SDKs, given the proxy's URL and a Brake key."""

import googlemaps
import pytest
import serpapi
from exa_py import Exa
from google.maps import places_v1, routing_v2
from tavily import TavilyClient


@pytest.fixture(autouse=True)
def bills_agree(caller, apis):
    yield
    assert caller.spent() == apis.bill_micros > 0


def google(client, caller, prefix):
    options = {"api_endpoint": f"{caller.server.url}/{prefix}", "api_key": caller.token}
    return client(transport="rest", client_options=options)


def mask(fields):
    return [("x-goog-fieldmask", fields)]


def test_googlemaps(caller):
    client = googlemaps.Client(f"AIza{caller.token}", base_url=f"{caller.server.url}/google-maps")
    assert client.geocode("бул. Витоша 1")[0]["place_id"] == "ChIJ-vitosha"


def test_places(caller, apis):
    client = google(places_v1.PlacesClient, caller, "google-places")
    found = client.search_text({"text_query": "pizza"}, metadata=mask("places.displayName"))
    assert found.places[0].display_name.text == "Пицария"
    assert client.get_place(name="places/ChIJ-pizza", metadata=mask("rating")).id == "ChIJ-pizza"
    assert apis.bill_micros == 52_000


def test_routing(caller, apis):
    client, place = google(routing_v2.RoutesClient, caller, "google-routes"), {"address": "Sofia"}
    trip = {"origin": place, "destination": place, "travel_mode": "TWO_WHEELER"}
    assert client.compute_routes(trip, metadata=mask("*")).routes[0].distance_meters == 1200
    ends = [{"waypoint": place}] * 2
    grid = {"origins": ends, "destinations": ends, "routing_preference": "TRAFFIC_AWARE"}
    assert len(list(client.compute_route_matrix(grid, metadata=mask("*")))) == 4
    assert apis.bill_micros == 55_000


def test_tavily(caller):
    client = TavilyClient(caller.token, api_base_url=f"{caller.server.url}/tavily")
    assert client.search("valkey", search_depth="advanced")["results"][0]["title"] == "Lua in Valkey"
    assert len(client.extract(["https://a.example"])["results"]) == 1


def test_exa(caller):
    client = Exa(caller.token, base_url=f"{caller.server.url}/exa")
    assert len(client.search("valkey", type="deep", num_results=11).results) == 11
    assert client.answer("Is it?").answer == "Yes"


def test_serpapi_turns_its_pages_through_the_proxy(caller, apis):
    client = serpapi.Client(api_key=caller.token)
    client.BASE_DOMAIN = f"{caller.server.url}/serpapi"
    first = client.search(q="valkey", engine="google")
    assert first.next_page_url.startswith(client.BASE_DOMAIN)
    assert [page["organic_results"][0]["position"] for page in first.yield_pages()] == [1, 11, 21]
    assert client.account()["api_key"] == "[redacted]"
    assert apis.bill_micros == 75_000

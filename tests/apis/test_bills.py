"""What each request holds and each reply costs, in micro-dollars."""

import json
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st
from multidict import CIMultiDict

from brake.core.errors import BrakeError
from brake.formats.base import Request
from brake.pricing import PriceBook
from brake.providers.registry import by_prefix

APIS = by_prefix({})
TEXT, NEARBY = "POST google-places/v1/places:searchText", "POST google-places/v1/places:searchNearby"
DETAILS, GEOCODE = "GET google-places/v1/places/ChIJ", "GET google-maps/maps/api/geocode/json"
ROUTE = "POST google-routes/directions/v2:computeRoutes"
MATRIX = "POST google-routes/distanceMatrix/v2:computeRouteMatrix"
STOP = {"address": "x"}
GRID = {"origins": [{"waypoint": STOP}] * 2, "destinations": [{"waypoint": STOP}] * 3}


def encoded(body):
    return body if isinstance(body, bytes) else json.dumps(body).encode()


def quote(route, body=b"", mask=None, prices=None):
    method, url = route.split()
    path, _, query = url.partition("?")
    prefix, _, path = path.partition("/")
    headers = CIMultiDict({} if mask is None else {"X-Goog-FieldMask": mask})
    request = Request(method, f"/{path}", parse_qsl(query), headers, encoded(body), 0)
    return APIS[prefix].quote(request, PriceBook(prices or {}))


def held(*args, **options):
    return quote(*args, **options).demand.prompt / 1000


def charged(quoted, reply, status=200):
    """The cost, and whether it is an estimate."""
    meter = quoted.meter(0)
    meter.read(status, {}, encoded(reply))
    charge = meter.charge()
    return (quoted.demand.prompt / 1000, True) if charge is None else (charge.cost / 1000, charge.estimated)


@pytest.mark.parametrize(
    ("route", "mask", "micros"),
    [
        (TEXT, "places.id,places.name,nextPageToken", 0),
        (TEXT, "places.id, places.photos", 32_000),
        (TEXT, "places.formatted_address", 32_000),
        (TEXT, "places.displayName.text,places.rating", 35_000),
        (f"{TEXT}?fields=places.rating", "places.id", 35_000),
        (f"{TEXT}?$fields=places.id&$fields=places.rating", None, 35_000),
        *(
            (TEXT, mask, 40_000)
            for mask in (
                *(None, "", " , ", "*", "places", "places.*", "places.reviews", "places.newField", "id"),
                *("routingSummaries", "places(id,reviews)", "places.id.x places.reviews", "places/reviews"),
            )
        ),
        (NEARBY, "places.id", 32_000),
        (NEARBY, "places.websiteUri", 35_000),
        (DETAILS, "id,photos", 0),
        (DETAILS, "location,types", 5_000),
        (DETAILS, "displayName", 17_000),
        (DETAILS, "rating", 20_000),
        *((DETAILS, mask, 25_000) for mask in (None, "*", "reviews", "places.id", "consumerAlert")),
        (f"{DETAILS}?sessionToken=a", "location", 5_000),
        (f"{DETAILS}?session_token=a", "displayName", 25_000),
    ],
)
def test_the_dearest_field_prices_a_place(route, mask, micros):
    assert held(route, mask=mask) == micros


@pytest.mark.parametrize(
    ("route", "body", "micros"),
    [
        (ROUTE, {"travelMode": "WALK", "intermediates": [STOP] * 10}, 5_000),
        (ROUTE, {"travelMode": 7, "routingPreference": 1, "origin": {"sideOfRoad": False}}, 5_000),
        (ROUTE, {"intermediates": [STOP] * 11}, 10_000),
        (ROUTE, {"optimize_waypoint_order": True}, 10_000),
        (ROUTE, {"routing_preference": 3}, 10_000),
        (ROUTE, {"destination": {"location": {"heading": 0}}}, 10_000),
        (ROUTE, {"intermediates": [{"vehicle_stopover": True}]}, 10_000),
        *((ROUTE, {"travelMode": mode}, 15_000) for mode in ("TWO_WHEELER", 4, "4", "TRUCK", 99)),
        (ROUTE, {"routingPreference": "NEW"}, 15_000),
        (ROUTE, {"extraComputations": ["FUEL_CONSUMPTION", 1]}, 15_000),
        (MATRIX, GRID, 30_000),
        (MATRIX, GRID | {"origins": [{"waypoint": {"sideOfRoad": True}}]}, 30_000),
        (MATRIX, GRID | {"extraComputations": ["TOLLS"]}, 90_000),
        (MATRIX, {}, 5_000),
        ("POST tavily/search", {"search_depth": "fast", "auto_parameters": True}, 8_000),
        ("POST tavily/search", {"auto_parameters": True}, 16_000),
        ("POST tavily/search", {"search_depth": "new"}, 16_000),
        ("POST tavily/extract", {"urls": "one"}, 8_000),
        ("POST tavily/extract", {"urls": []}, 8_000),
        ("POST tavily/extract", {"urls": ["a"] * 6, "extract_depth": "advanced"}, 32_000),
        ("POST tavily/map", {"limit": "11", "instructions": "x"}, 32_000),
        ("POST tavily/crawl", {}, 120_000),
        ("POST tavily/crawl", {"instructions": "x", "extract_depth": "advanced"}, 240_000),
        ("POST exa/search", {"contents": {"text": True, "highlights": {}, "summary": False}}, 7_000),
        ("POST exa/search", {"type": "instant", "contents": False}, 4_000),
        ("POST exa/search", {"type": "new"}, 15_000),
        ("POST exa/search", {"numResults": 25, "contents": {"summary": {}}}, 47_000),
        ("POST exa/search", {"numResults": 2, "summary": True}, 9_000),
        ("POST exa/search", {"contents": {"subpages": 3}}, 37_000),
        ("POST exa/findSimilar", {"type": "lite"}, 15_000),
        ("POST exa/contents", {"ids": ["a"], "urls": ["b"], "summary": True, "subpages": 2}, 12_000),
        ("POST exa/contents", {"text": False}, 1_000),
    ],
)
def test_a_body_holds_its_worst_case(route, body, micros):
    assert held(route, body) == micros


@pytest.mark.parametrize(
    ("route", "body", "status", "reply", "cost"),
    [
        *((GEOCODE, b"", 200, {"status": it}, (5_000, False)) for it in ("ZERO_RESULTS", "INVALID_REQUEST")),
        (GEOCODE, b"", 200, {"status": "OVER_QUERY_LIMIT"}, (0, False)),
        (GEOCODE, b"", 200, b"<GeocodeResponse>\n <status>REQUEST_DENIED</status>", (0, False)),
        (GEOCODE, b"", 200, b"\xff", (5_000, False)),
        (DETAILS, b"", 404, {}, (25_000, False)),
        (DETAILS, b"", 429, {}, (0, False)),
        (MATRIX, GRID, 200, [{}] * 4, (20_000, False)),
        (MATRIX, GRID, 200, b"[{", (30_000, True)),
        ("POST tavily/search", {}, 200, {"results": [], "usage": {"credits": 0}}, (8_000, False)),
        ("POST tavily/search", {}, 200, {"results": [], "usage": {"credits": 3}}, (24_000, False)),
        ("POST tavily/search", {}, 200, {"results": [], "usage": {"credits": -1}}, (8_000, False)),
        ("POST tavily/search", {"auto_parameters": True}, 200, {"results": []}, (16_000, True)),
        ("POST tavily/search", {"auto_parameters": True}, 200, {"usage": {"credits": 1}}, (8_000, False)),
        ("POST tavily/search", {}, 432, {}, (0, False)),
        ("POST tavily/extract", {"urls": ["a"] * 9}, 200, {"results": []}, (0, False)),
        ("POST tavily/extract", {"urls": ["a"] * 9}, 200, {}, (16_000, True)),
        ("POST tavily/crawl", {}, 200, {"results": [{}]}, (48_000, True)),
        ("POST exa/search", {}, 200, {"costDollars": {"total": 0.005000000000000001}}, (5_000, False)),
        ("POST exa/search", {}, 200, {"costDollars": {"total": 0}, "results": [{}]}, (7_000, True)),
        ("POST exa/search", {}, 200, {"costDollars": {"total": "NaN"}}, (7_000, True)),
        ("POST exa/search", {}, 200, b'{"costDollars": {"total": 1e999999}}', (7_000, True)),
        ("POST exa/contents", {}, 200, {"costDollars": {"total": 0}, "results": []}, (0, False)),
        ("GET serpapi/search", b"", 200, {"error": "No results"}, (25_000, False)),
        ("GET serpapi/search", b"", 503, {}, (0, False)),
    ],
)
def test_a_reply_settles_at_what_the_provider_bills(route, body, status, reply, cost):
    assert charged(quote(route, body), reply, status) == cost


def test_the_users_price_outranks_the_list_and_a_stated_cost():
    prices = {"Tavily/Credit": {"usd": "$0.005"}, "exa/answer": {"usd": 0.002}}
    assert charged(quote("POST tavily/search", {}, prices=prices), {"usage": {"credits": 2}}) == (
        10_000,
        False,
    )
    stated = {"costDollars": {"total": 0.005}}
    assert charged(quote("POST exa/answer", {}, prices=prices), stated) == (2_000, False)


@pytest.mark.parametrize(
    ("route", "body", "kind", "cause"),
    [
        ("POST tavily/research", {}, "unpriced_route", "POST /research on tavily"),
        ("GET tavily/search", b"", "unpriced_route", "GET /search on tavily"),
        ("POST tavily/search/", {}, "unpriced_route", "/search/"),
        ("POST exa/agent/runs", {}, "unpriced_route", "/agent/runs"),
        ("POST brave/res/v1/chat/completions", {}, "unpriced_route", "completions"),
        ("GET google-maps/maps/api/directions/json", b"", "unpriced_route", "directions"),
        ("POST google-maps/v1/places:searchText", {}, "unpriced_route", "searchText"),
        ("POST tavily/search", b"query=x", "invalid_request", "not valid JSON"),
        ("POST tavily/search", {"searchDepth": "advanced"}, "invalid_request", "must be spelt search_depth"),
        ("POST tavily/crawl", b'{"limit": 9999, "limit": 1}', "invalid_request", "duplicate key"),
        ("POST tavily/crawl", {"limit": 0}, "invalid_request", "at least 1"),
        ("POST exa/search", {"numResults": -1}, "invalid_request", "negative"),
        ("POST exa/search", {"numResults": 10**30}, "invalid_request", "numResults"),
        (ROUTE, {"travelMode": 1, "travel_mode": 4}, "invalid_request", "two spellings"),
        (f"{ROUTE}?travelMode=TWO_WHEELER", {}, "invalid_request", "travelMode"),
        (f"{DETAILS}?$httpHeaders=X-Goog-FieldMask:*", b"", "invalid_request", "$httpHeaders"),
        (DETAILS, b"fields=*", "invalid_request", "no body"),
    ],
)
def test_what_cannot_be_priced_is_refused_with_its_cause(route, body, kind, cause):
    with pytest.raises(BrakeError) as refusal:
        quote(route, body)
    assert refusal.value.kind == kind
    assert cause in refusal.value.message


def test_requests_that_ask_the_same_share_a_fingerprint():
    def fingerprint(*args, **options):
        return quote(*args, **options).fingerprint()

    assert fingerprint(f"{GEOCODE}?a=1&b=2&key=x") == fingerprint(f"{GEOCODE}?b=2&a=1")
    assert fingerprint(f"{GEOCODE}?a=1") != fingerprint(f"{GEOCODE}?a=2")
    assert fingerprint(TEXT, b'{"a":1,"b":2}', "x,y") == fingerprint(TEXT, b'{"b": 2, "a": 1}', "y,x")
    assert fingerprint(TEXT, {}, "x") != fingerprint(TEXT, {}, "y")
    assert fingerprint("POST tavily/search", {"api_key": "x"}) == fingerprint("POST tavily/search", {})


NAMES = """urls ids limit type numResults contents summary subpages text origins destinations origin waypoint
location intermediates travelMode extraComputations search_depth results usage credits costDollars total"""
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES.split()), inner),
    max_leaves=6,
)
OBJECTS = st.dictionaries(st.sampled_from(NAMES.split()), VALUES, max_size=3)
POSTS = [
    f"POST {name}{it.path}"
    for name in ("tavily", "exa", "google-routes")
    for it in APIS[name].descriptor.endpoints
]


@given(st.sampled_from(POSTS), OBJECTS, OBJECTS)
def test_any_body_is_refused_or_holds_money_and_any_reply_is_read(route, body, reply):
    try:
        quoted = quote(route, body)
    except BrakeError as refusal:
        assert refusal.kind == "invalid_request"
    else:
        assert quoted.demand.prompt > 0
        assert charged(quoted, reply)[0] >= 0

"""The built-in paid APIs through a running proxy: money, keys and links."""

import gzip
import json

import pytest

from tests.support.client import get, in_parallel
from tests.support.fake_apis import API_KEYS, Answer, FakeApis

GEOCODE = "/google-maps/maps/api/geocode/json?address=Sofia"
PHOTO = "/google-places/v1/places/ChIJ/photos/a/media?maxWidthPx=400"
OWN_KEY = "tvly-the-callers-own-key"


def test_every_route_costs_what_its_provider_bills(caller, apis):
    urls = [*(f"https://a.example/{n}" for n in range(5)), "https://broken.example"]
    for method, path, body in [
        ("GET", GEOCODE, None),
        ("GET", PHOTO, None),
        ("POST", "/google-places/v1/places:autocomplete", {"input": "piz"}),
        ("POST", "/google-places/v1/places:searchText?fields=places.reviews", {"textQuery": "x"}),
        ("POST", "/google-places/v1/places:searchText", {"textQuery": "no mask"}),
        ("POST", "/tavily/extract", {"urls": urls}),
        ("POST", "/tavily/map", {"url": urls[0]}),
        ("POST", "/tavily/crawl", {"url": urls[0], "include_usage": True}),
        ("POST", "/exa/search", {"query": "x", "numResults": 100}),
        ("GET", "/brave/res/v1/suggest/search?q=x", None),
        ("GET", "/serpapi/account.json", None),
    ]:
        before = apis.bill_micros
        response = caller.http(method, path, body)
        assert int(response.headers["X-Brake-Cost-Micros"]) == apis.bill_micros - before, path
    assert {seen.key for seen in apis.requests} == set(API_KEYS.values())
    assert caller.spent() == apis.bill_micros == 104_330


def test_parallel_calls_stop_exactly_at_the_cap(site, apis):
    caller = site.caller(25_000)
    replies = in_parallel(lambda n: caller.http("GET", f"{GEOCODE}{n}"), range(40))
    assert sorted(reply.status for reply in replies) == [200] * 5 + [402] * 35
    assert caller.spent() == apis.bill_micros == 25_000


def test_a_crawl_whose_worst_case_does_not_fit_is_not_sent(site, apis):
    caller = site.caller(100_000)
    refusal = caller.http("POST", "/tavily/crawl", {"url": "https://a.example"}).json
    assert (refusal["error"], refusal["needed"], apis.requests) == ("budget_exceeded", 120_000, [])
    assert caller.http("POST", "/tavily/crawl", {"url": "https://a.example", "limit": 10}).status == 200


def test_a_key_in_an_old_clients_body_is_swapped_for_the_real_one(caller, apis):
    body = {"api_key": caller.token, "query": "x"}
    assert caller.http("POST", "/tavily/search", body, keyed=False).status == 200
    packed = gzip.compress(json.dumps(body).encode())
    assert caller.http("POST", "/tavily/search", packed, {"Content-Encoding": "gzip"}).status == 200
    assert [(seen.body, seen.key) for seen in apis.requests] == [
        ({"query": "x"}, API_KEYS["TAVILY_API_KEY"])
    ] * 2
    assert caller.spent() == 16_000


def test_a_callers_own_key_in_the_body_goes_through_and_is_charged(caller, apis):
    assert caller.http("POST", "/tavily/search", {"api_key": OWN_KEY, "query": "x"}).status == 200
    assert (apis.requests[0].key, caller.spent()) == (OWN_KEY, 8_000)


def test_no_key_is_lent_without_a_brake_key(caller, apis):
    for body in ({"query": "x"}, {"api_key": "sb_live_unknown"}, {"api_key": 5}, b"{"):
        assert caller.http("POST", "/tavily/search", body, keyed=False).outcome == (401, "invalid_key")
    assert get(caller.server.url, GEOCODE).outcome == (401, "invalid_key")
    assert apis.requests == []


def test_a_brake_key_never_reaches_a_provider(caller, apis):
    for path, body in [
        ("/exa/search", {"query": "x", "apiKey": caller.token}),
        ("/tavily/search", {"auth": {"api_key": caller.token}}),
        (f"/exa/search?auth=Bearer+{caller.token}", {"query": "x"}),
    ]:
        assert caller.http("POST", path, body).outcome == (400, "invalid_request")
    assert apis.requests == []


def test_an_empty_key_parameter_gives_way_to_the_real_key(caller, apis):
    apis.script = lambda seen: Answer({"query": seen.query})
    assert caller.http("GET", "/serpapi/search?q=a%26b&api_key=").json["query"] == {
        "q": "a&b",
        "api_key": "[redacted]",
    }


@pytest.mark.parametrize("status", [200, 403])
def test_an_echoed_key_is_scrubbed_and_never_logged(caller, apis, status):
    apis.script = lambda seen: Answer({"error": f"api_key:{seen.key}"}, 0, status, {"X-Debug": seen.key})
    response = caller.http("GET", GEOCODE)
    assert (response.json["error"], response.headers["X-Debug"]) == ("api_key:[redacted]", "[redacted]")
    assert "made-up-real" not in caller.server.output()


def test_a_redirect_is_handed_back_and_not_followed(caller, apis):
    with FakeApis() as elsewhere:
        apis.script = Answer(b"", 7_000, 302, {"Location": f"{elsewhere.url}/brave/x"})
        response = caller.http("GET", PHOTO)
        assert (response.status, response.headers["Location"]) == (302, f"{elsewhere.url}/brave/x")
        assert (elsewhere.requests, caller.spent()) == ([], 7_000)


@pytest.mark.parametrize(("status", "micros"), [(200, 7_000), (302, 7_000), (500, 0)])
def test_a_broken_reply_is_charged_if_its_status_is_billed(caller, apis, status, micros):
    apis.script = Answer(b"half", micros, status, broken=True)
    assert caller.http("GET", PHOTO).outcome == (502, "upstream_unavailable")
    assert caller.spent() == micros


def test_only_links_to_served_routes_are_rewritten(caller, apis):
    kept = [
        "https://serpapi.com/search-api",
        "https://serpapi.com.example/search",
        "See https://serpapi.com/search",
    ]
    escaped = rb'"https:\/\/serpapi.com\/search.json?q=x\u0026api_key=%b\u0026start=10"'
    apis.script = lambda seen: Answer(b"[%b, %b]" % (json.dumps(kept).encode(), escaped % seen.key.encode()))
    assert caller.http("GET", "/serpapi/search?q=x").json == [
        kept,
        f"{caller.server.url}/serpapi/search.json?q=x&start=10",
    ]
    behind_tls = {"Host": "brake.example", "X-Forwarded-Proto": "https"}
    link = caller.http("GET", "/serpapi/search?q=x", headers=behind_tls).json[1]
    assert link == "https://brake.example/serpapi/search.json?q=x&start=10"


def test_a_streamed_answer_passes_whole_and_is_charged(caller, apis):
    events = b'data: {"choices": []}\n\ndata: [DONE]'
    apis.script = Answer(events, 5_000, headers={"Content-Type": "text/event-stream"})
    assert caller.http("POST", "/exa/answer", {"query": "x", "stream": True}).content == events
    assert caller.spent() == 5_000


def test_retrying_an_error_under_http_200_is_no_loop_but_repeating_a_success_is(caller, apis):
    apis.script = Answer({"status": "OVER_QUERY_LIMIT"})
    assert {caller.http("GET", GEOCODE).status for _ in range(25)} == {200}
    apis.script = None
    assert [caller.http("GET", GEOCODE).status for _ in range(21)] == [200] * 20 + [429]
    assert caller.spent() == apis.bill_micros == 100_000


def test_an_oversized_body_is_refused_before_it_is_read(caller):
    response = caller.http("POST", "/tavily/search", None, {"Content-Length": "2000000"}, keyed=False)
    assert (response.status, response.json["message"]) == (413, "brake: the body is over the limit of 1 MB.")


def test_a_prefix_of_googles_can_have_an_upstream_of_its_own(brake, apis):
    with FakeApis() as places:
        brake.configure(providers=apis.settings | {"google-places": places.settings["google-maps"]})
        url = brake.start().url
        for path in (GEOCODE, PHOTO):
            get(url, f"{path}&key={OWN_KEY}")
        assert (apis.bill_micros, places.bill_micros) == (5_000, 7_000)
    assert [row["provider"] for row in brake.calls()] == ["google-maps"] * 2

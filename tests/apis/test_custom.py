"""APIs that users define."""

import json
import threading

import pytest

from tests.support.fake_apis import ACME_KEY, Answer

TEXT = {"text": "x" * 30}


def priced(usd, path="/v1/items/*", method="GET", **more):
    return {"method": method, "path": path, "pricing": {"model": "perRequest", "usd": usd}} | more


def reported(**where):
    pricing = {"model": "reported", "usdPerUnit": 0.0001, "maxPerRequest": 100} | where
    return {"method": "POST", "path": "/v1/translate", "sku": "characters", "pricing": pricing}


def cost(response):
    return int(response.headers["X-Brake-Cost-Micros"])


def test_a_user_adds_calls_changes_and_deletes_an_api(site, caller, apis):
    brake = site.brake
    (brake.cwd / "acme.json").write_text(
        f"""\ufeff// Saved on Windows, and typed by hand.
        {{id: " acme ", name: "\\ud83d\\udd27", origin: "{apis.url}/acme/",
          auth: {{type: "query", name: "token"}},
          routes: [{{method: "get", path: "/v1/items/*", sku: "item",
                     pricing: {{model: "perRequest", usd: "$0.002"}}}},],}}""",
        newline="\r\n",
    )
    assert "brake credentials add acme" in brake.ok("custom-apis", "add", "acme.json")
    item = ("call", "custom/acme", "GET", "/v1/items/7")
    assert "brake credentials add acme" in caller.run(*item).stderr
    credential = brake.json("credentials", "add", "acme", input=ACME_KEY)
    assert caller.run(*item).printed["costMicros"] == apis.bill_micros == 2_000
    assert apis.requests[0].query == {"token": ACME_KEY}

    shown = brake.json("custom-apis", "show", "acme")
    assert shown["name"] == "🔧"
    shown["routes"][0]["pricing"]["usd"] = 0.003
    brake.ok("custom-apis", "update", "acme", "-", input=json.dumps(shown))
    assert cost(caller.http("GET", "/custom/acme/v1/items/7")) == 3_000
    as_a_model = {"name": "acme/item", "price": {"input": 1, "output": 1}}
    assert site.admin("PUT", "/v1/prices", as_a_model).status == 400
    site.must("PUT", "/v1/prices", {"name": "acme/item", "price": {"usd": 0.004}})
    assert cost(caller.http("GET", "/custom/acme/v1/items/7")) == 4_000

    assert f"brake credentials rm {credential['id']}" in brake.run("custom-apis", "delete", "acme").stderr
    site.must("DELETE", f"/v1/providers/credentials/{credential['id']}")
    brake.ok("custom-apis", "delete", "acme")
    assert caller.http("GET", "/custom/acme/v1/items/7").outcome == (404, "unknown_route")


@pytest.mark.parametrize("where", [{"header": "x-units"}, {"jsonPath": "$.usage[0].characters"}])
def test_a_reported_cost_is_charged_in_full_and_a_missing_one_at_the_most(site, caller, apis, where):
    path = site.define(routes=[reported(**where)]) + "/v1/translate"
    assert cost(caller.http("POST", path, TEXT)) == 3_000
    assert cost(caller.http("POST", path, {"text": "x" * 150})) == 15_000
    for nonsense in (None, "many", -5, True, "NaN", "1e99"):
        apis.script = Answer({"usage": [{"characters": nonsense}]}, headers={"X-Units": nonsense})
        assert cost(caller.http("POST", path, TEXT)) == 10_000
    assert site.caller(9_999).http("POST", path, TEXT).outcome == (402, "budget_exceeded")


def test_no_spelling_of_a_path_reaches_a_cheaper_route(site, caller, apis):
    routes = [priced(0.05, "/v1/items/dear"), priced(0.01, "/v1/*.json"), priced(0.001, "/v1/**", "*")]
    base = site.define(routes=routes)
    apis.script = Answer({})
    for path in (
        "/v1/items/dear",
        "/V1/Items/DEAR",
        "/v1/items/dear/",
        "/v1/items;a/dear;b",
        "/v1/items/%64ear",
    ):
        assert cost(caller.http("GET", base + path)) == 50_000, path
    assert cost(caller.http("GET", f"{base}/v1/a.json")) == 10_000
    assert cost(caller.http("GET", f"{base}/v1/a/b.json")) == 1_000
    assert caller.http("GET", f"{base}/v10").outcome == (402, "unpriced_route")
    assert caller.http("POST", f"{base}/v1/items/dear?_method=GET").outcome == (400, "invalid_request")
    caller.http("POST", f"{base}/v1/items/dear", headers={"X-Method-Override": "GET"})
    assert "X-Method-Override" not in apis.requests[-1].headers


def test_a_long_path_that_nearly_matches_is_refused(site, caller):
    path = site.define(routes=[priced(1, "/a*/a*/a*/a*/a*/end")]) + f"/a{';' * 500}" * 5
    assert caller.http("GET", f"{path}/other").outcome == (402, "unpriced_route")


def test_only_the_defined_header_carries_a_key(site, caller, apis):
    path = (
        site.define(auth={"type": "header", "name": "X-Acme-Token", "valuePrefix": "Token "}) + "/v1/items/1"
    )
    caller.http("GET", f"{path}?key=colour", headers={"X-Acme-Token": f"Token {caller.token}"}, keyed=False)
    caller.http("GET", path, headers={"X-Acme-Token": "Token the-callers-own"})
    assert [(seen.key, seen.query) for seen in apis.requests] == [
        (f"Token {ACME_KEY}", {"key": "colour"}),
        ("Token the-callers-own", {}),
    ]
    assert caller.spent() == 4_000


def test_links_lead_back_through_the_proxy_and_no_spelling_of_the_key_comes_out(site, caller, apis):
    base = site.define(auth={"type": "query", "name": "token"})
    link = f"{apis.url}/acme/v1/items/2?token=acme%2Bmade-up-real-key%3D&n=5"
    body = b'{"next": "%b", "echo": "acme+made-up-real-key\\u003d"}' % link.encode()
    apis.script = Answer(body, headers={"Link": f'<{link}>; rel="next"', "Location": link})
    response, ours = caller.http("GET", f"{base}/v1/items/1"), f"{caller.server.url}{base}/v1/items/2?n=5"
    assert response.json == {"next": ours, "echo": "[redacted]"}
    assert (response.headers["Link"], response.headers["Location"]) == (f'<{ours}>; rel="next"', ours)


@pytest.mark.parametrize(("billed", "micros"), [("2xx", 0), ("all", 2_000)])
def test_an_error_is_charged_if_the_definition_says_so(site, caller, apis, billed, micros):
    apis.script = Answer({}, status=422)
    response = caller.http("GET", site.define(billed=billed) + "/v1/items/1")
    assert (response.status, cost(response)) == (422, micros)


@pytest.mark.parametrize(("billed", "micros"), [({}, 2_000), ({"timeoutBilled": False}, 0)])
def test_a_timeout_is_charged_unless_the_definition_says_not(site, caller, apis, billed, micros):
    over = threading.Event()
    apis.script = lambda seen: over.wait(30) and Answer({})
    response = caller.http("GET", site.define(timeoutSec=1, **billed) + "/v1/items/1")
    over.set()
    assert (response.outcome, caller.spent()) == ((504, "upstream_timeout"), micros)


def test_a_stored_key_cannot_be_sent_to_another_origin(site):
    api_id = site.define().removeprefix("/custom/")
    moved = site.definition(id=api_id, origin="https://elsewhere.example")
    assert site.admin("PUT", f"/v1/custom-apis/{api_id}", moved).outcome == (409, "conflict")
    assert site.admin("POST", "/v1/custom-apis", moved | {"id": api_id.upper()}).outcome == (409, "conflict")


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        *(({"id": it}, "id") for it in ("tavily", "Google-Places", "anthropic", "local", "..", "a/b")),
        *(
            ({"origin": it}, "origin")
            for it in ("acme.example", "http://acme.example", "https://u:p@a.example")
        ),
        ({"auth": {"type": "header", "name": "Host"}}, "auth.name"),
        ({"auth": {"type": "header", "name": "K", "valuePrefix": "a\r\nb"}}, "auth.valuePrefix"),
        ({"auth": {"type": "header", "name": "Authorization", "valuePrefix": "a" * 200}}, "auth.valuePrefix"),
        ({"biled": "all"}, "biled"),
        ({"routes": []}, "routes"),
        ({"routes": [priced(1, method="FETCH")]}, "routes[0].method"),
        *(
            ({"routes": [priced(1, it)]}, "routes[0].path")
            for it in ("", "v1", "/a?b=1", "/a/../b", "/a/{id}", "/**/**", "/*a*")
        ),
        *(({"routes": [priced(it)]}, "routes[0].pricing.usd") for it in (-1, "0,002", "", 1e-12, 1e6, None)),
        ({"routes": [priced(1, sku="a"), priced(2, sku="A")]}, "routes[1]"),
        ({"routes": [reported()]}, "routes[0].pricing"),
        ({"routes": [reported(jsonPath="$..cost")]}, "routes[0].pricing.jsonPath"),
        *(
            ({"routes": [reported(header="X", maxPerRequest=it)]}, "routes[0].pricing.maxPerRequest")
            for it in (0, "$5", 10**11, 5e-324)
        ),
    ],
    ids=str,
)
def test_a_bad_definition_is_refused_with_its_field(site, changes, field):
    response = site.admin("POST", "/v1/custom-apis", site.definition(**changes))
    assert (response.status, response.json["field"]) == (400, field)

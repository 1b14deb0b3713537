"""`brake maps`, `search`, `call` and `prices`."""

import pytest

from tests.support.fake_apis import Answer

POINT = {"latitude": -33.9, "longitude": 18.4}


@pytest.mark.parametrize(
    ("args", "sent", "micros"),
    [
        ("maps geocode бул. a&b=c #1", {"address": "бул. a&b=c #1"}, 5_000),
        ("maps reverse -33.9, 18.4", {"latlng": "-33.9000000,18.4000000"}, 5_000),
        ("maps search pizza --limit 3 --fields places.rating", {"textQuery": "pizza", "pageSize": 3}, 35_000),
        (
            "maps nearby --lat -33.9 --lng 18.4 --type cafe",
            {"locationRestriction": {"circle": {"center": POINT, "radius": 500}}, "includedTypes": ["cafe"]},
            32_000,
        ),
        ("maps details places/ChIJ-pizza", {}, 5_000),
        (
            "maps route -33.9,18.4 Sofia --mode walk",
            {
                "origin": {"location": {"latLng": POINT}},
                "destination": {"address": "Sofia"},
                "travelMode": "WALK",
            },
            5_000,
        ),
        ("search tavily a b --depth advanced", {"query": "a b", "search_depth": "advanced"}, 16_000),
        ("search exa a --results 11", {"query": "a", "type": "auto", "numResults": 11}, 8_000),
        ("search brave a+b --results 5 --pretty", {"q": "a+b", "count": "5"}, 5_000),
        ("search serpapi a --engine bing", {"engine": "bing", "q": "a"}, 25_000),
        ("call brave get res/v1/web/search?q=é -q a=b=c -H X-Brake-Key:other", {"q": "é", "a": "b=c"}, 5_000),
    ],
)
def test_a_command_sends_its_request_and_prints_the_cost(caller, apis, args, sent, micros):
    result = caller.run(*args.split())
    assert (result.returncode, result.stderr) == (0, "")
    (seen,) = apis.requests
    assert seen.body | {name: it for name, it in seen.query.items() if not name.endswith("key")} == sent
    assert result.printed["costMicros"] == apis.bill_micros == micros


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("search bing x", "not one of"),
        ("search brave x --results 21", "at most 20"),
        ("search brave x --depth advanced", "tavily only"),
        ("search exa \udcff", "not UTF-8"),
        ("maps reverse nan 0", "not a number"),
        ("maps route 91,0 Sofia", "range"),
        ("maps details ../x", "PLACE_ID"),
        ("call tavily POST /a/%2e%2e/search", "dot segment"),
        ("call tavily POST /search -d {query}", "not JSON"),
        ("call tavily POST /search -d @missing.json", "No such file"),
        ("call tavily POST /search -H nocolon", "Name: value"),
    ],
)
def test_bad_arguments_exit_2_and_send_nothing(caller, apis, args, cause):
    result = caller.run(*args.split())
    assert (result.returncode, apis.requests) == (2, [])
    assert cause in result.stderr


def test_a_body_comes_from_a_file_as_windows_saves_it_or_from_standard_input(caller, apis):
    (caller.brake.cwd / "body.json").write_text('\ufeff{\r\n"query": "é"}\r\n')
    assert caller.run("call", "tavily", "POST", "/search", "-d", "@body.json").returncode == 0
    assert caller.run("call", "tavily", "POST", "/search", "-d", "@-", input='{"query": "é"}').returncode == 0
    assert [seen.raw.strip()[:1] + seen.body["query"].encode() for seen in apis.requests] == [
        "{é".encode()
    ] * 2


@pytest.mark.parametrize(
    ("answer", "data", "line"),
    [
        (Answer({"status": "REQUEST_DENIED"}), {"status": "REQUEST_DENIED"}, "REQUEST_DENIED"),
        (Answer({"type": "budget_exceeded"}, status=402), {"type": "budget_exceeded"}, "402"),
        (Answer(b"<h1>\x1b\xff\n", status=401), "<h1>\x1b\ufffd\n", "401"),
    ],
)
def test_a_providers_own_error_exits_1_whatever_its_status(caller, apis, answer, data, line):
    apis.script = answer
    result = caller.run("maps", "geocode", "Sofia")
    assert (result.returncode, result.stderr) == (1, f"brake: the provider answered {line}.\n")
    assert (result.printed["ok"], result.printed["data"], result.printed["cost"]) == (False, data, "$0.0000")


def test_the_admin_port_is_not_taken_for_the_proxy(caller):
    result = caller.run("search", "exa", "x", env={"BRAKE_URL": caller.server.api_url})
    assert result.returncode == 1
    assert "BRAKE_URL is not Brake's proxy" in result.stderr


def test_a_capped_call_loads_neither_the_server_nor_the_ledger(caller):
    result = caller.run("search", "tavily", "x", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "brake.core.http_client" in loaded
    assert not loaded & {"aiohttp", "asyncio", "apsw", "json5", "brake.pricing"}


def test_a_price_of_the_users_is_shown_and_charged_at_once(site, caller):
    brake = site.brake
    (listed,) = brake.json("prices", "brave/spellcheck")["skus"]
    assert (listed["usd"], listed["date"]) == (0.0005, "2026-11-22")
    shown = brake.ok("prices", "set", "brave/spellcheck", "--usd", "$0.00002")
    assert shown.splitlines()[1].split() == ["brave/spellcheck", "0.00002", "request", "settings"]
    assert caller.http("GET", "/brave/res/v1/spellcheck/search?q=x").headers["X-Brake-Cost-Micros"] == "20"


def test_a_misspelt_sku_is_refused_in_the_command_and_in_the_file(brake):
    result = brake.run("prices", "set", "tavilly/credit", "--usd", 1)
    assert (result.returncode, "did you mean tavily/credit?" in result.stderr) == (2, True)
    brake.configure(prices={"serpapi/searches": {"usd": 0.01}})
    result = brake.run("start", "--port", 0, "--api-port", 0)
    assert (result.returncode, "did you mean serpapi/search?" in result.stderr) == (2, True)

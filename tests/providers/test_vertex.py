"""Where a call to Vertex AI goes, and what it is held at and charged."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brake.core.errors import BrakeError
from brake.providers.clouds import google
from brake.providers.registry import by_prefix
from brake.providers.setup import Setup
from tests.providers.calls import USER, nanos, reply, send, sent, settle

CLAUDE = "/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict"
GEMINI = "/publishers/google/models/gemini-3.1-pro-preview:generateContent"
CONTENTS = [{"role": "user", "parts": [{"text": "hi"}]}]
BODIES = {
    CLAUDE: {"anthropic_version": "vertex-2023-10-16", "max_tokens": 1000, "messages": [USER]},
    GEMINI: {"contents": CONTENTS, "generationConfig": {"maxOutputTokens": 1000}},
}


def place(location):
    return f"/v1/projects/p/locations/{location}"


def quote(start, route, body=None, *, base_url="", environ=None, **options):
    via = by_prefix({"vertex": Setup(base_url)}, (), environ or {})
    return send("vertex", start + route, BODIES[route] if body is None else body, via=via, **options)


def url_of(quoted):
    outbound = quoted.outbound(quoted.demand.asked)
    return outbound.base_url + outbound.path


@pytest.mark.parametrize(
    ("location", "host", "usd"),
    [
        ("global", "aiplatform.googleapis.com", "0.00501"),
        ("eu", "aiplatform.eu.rep.googleapis.com", "0.005511"),
        ("us-east5", "us-east5-aiplatform.googleapis.com", "0.005511"),
        ("northamerica-northeast1", "northamerica-northeast1-aiplatform.googleapis.com", "0.005511"),
    ],
)
def test_the_location_chooses_the_host_and_the_price(location, host, usd):
    quoted = quote(place(location), CLAUDE)
    assert url_of(quoted) == f"https://{host}{place(location)}{CLAUDE}"
    assert quoted.count_request().base_url == f"https://{host}"
    answer = reply("messages")
    answer["usage"]["inference_geo"] = "not_available"
    assert settle(quoted, answer).cost == nanos(usd) <= quoted.demand.hold(1000)
    assert google.location_of(host) == location


@pytest.mark.parametrize(
    "location",
    ["mars-north1", "us-east-1", "US-EAST5", "us-east5 ", "us-east\u0665", "None", "example.test:443", "a@b"],
)
@pytest.mark.parametrize("base_url", ["", "http://127.0.0.1:9"])
def test_an_unknown_location_is_refused_on_paid_and_free_routes(location, base_url):
    for route, body, method in ((CLAUDE, None, "POST"), ("/endpoints", b"", "GET")):
        with pytest.raises(BrakeError, match="Vertex AI has no location") as refusal:
            quote(place(location), route, body, base_url=base_url, method=method)
        assert refusal.value.status == 400
        assert "CLOUD_ML_REGION" in refusal.value.advice


@given(st.lists(st.sampled_from(["us", "-", "east", "5", ".", "@", ":", "/", "eu", "\n", "x"])).map("".join))
def test_any_location_that_has_a_host_has_one_of_googles(location):
    host = google.host_of(location)
    assert host is None or google.location_of(host) == location


def test_a_base_url_can_name_a_region_of_a_new_kind():
    base_url = "https://arctic-north1-aiplatform.googleapis.com"
    assert url_of(quote(place("arctic-north1"), GEMINI, base_url=base_url)).startswith(base_url)


@pytest.mark.parametrize(
    ("start", "sent_as"),
    [
        ("/v1beta1", "/v1beta1"),
        ("/projects/p/locations/global", "/v1/projects/p/locations/global"),
        ("/v1/v1beta1/projects/p/locations/global", "/v1beta1/projects/p/locations/global"),
    ],
)
@pytest.mark.parametrize("base_url", ["https://gateway.test/v", "https://gateway.test/v/v1/"])
def test_the_version_is_sent_once_and_the_project_is_kept(start, sent_as, base_url):
    assert url_of(quote(start, GEMINI, base_url=base_url)) == f"https://gateway.test/v{sent_as}{GEMINI}"


def test_a_gateway_for_claude_gets_only_claudes_calls():
    url = "https://gateway.test/claude"
    chosen = {"base_url": url, "environ": {"ANTHROPIC_VERTEX_BASE_URL": url}}
    assert url_of(quote(place("us"), CLAUDE, **chosen)) == f"{url}/projects/p/locations/us{CLAUDE}"
    assert url_of(quote(place("us"), GEMINI, **chosen)).startswith(
        "https://aiplatform.us.rep.googleapis.com/"
    )


def test_each_counter_gets_the_body_that_it_takes():
    count = quote(place("us-east5"), CLAUDE).count_request()
    assert count.path == place("us-east5") + "/publishers/anthropic/models/count-tokens:rawPredict"
    assert json.loads(count.body) == {"model": "claude-haiku-4-5@20251001", "messages": [USER]}
    count = quote("/v1beta1", GEMINI, {"contents": CONTENTS, "toolConfig": {}, "labels": {}}).count_request()
    assert count.path == "/v1beta1" + GEMINI.replace("generateContent", "countTokens")
    assert json.loads(count.body) == {"contents": CONTENTS}
    assert not quote("/v1", GEMINI, {"contents": CONTENTS, "cachedContent": "c"}).demand.countable


def test_a_fitted_limit_or_a_downgrade_adds_no_model_to_claudes_body():
    quoted = quote(place("global"), CLAUDE.replace("haiku-4-5@20251001", "opus-5-6"), BODIES[CLAUDE])
    assert sent(quoted, 50) == BODIES[CLAUDE] | {"max_tokens": 50}
    cheaper = quoted.downgraded("claude-sonnet-5-6")
    assert url_of(cheaper).endswith(
        "/locations/global/publishers/anthropic/models/claude-sonnet-5-6:rawPredict"
    )
    assert sent(cheaper) == BODIES[CLAUDE]


@pytest.mark.parametrize(
    ("traffic", "usd"),
    [("ON_DEMAND", "0.01202"), (1, "0.01202"), ("ON_DEMAND_PRIORITY", "0.021636"), (3, "0.021636")],
)
def test_the_header_sets_the_holds_tier_and_the_reply_the_charges(traffic, usd):
    quoted = quote(place("global"), GEMINI, headers={"x-vertex-ai-llm-shared-request-type": "priority"})
    answer = reply("gemini")
    answer["usageMetadata"]["trafficType"] = traffic
    answer["candidates"][0]["finishReason"] = 1 if isinstance(traffic, int) else "STOP"
    charge = settle(quoted, answer)
    assert (charge.cost, charge.estimated) == (nanos(usd), False)
    assert quoted.demand.hold(1000) >= nanos("0.021636")


def test_embeddings_are_charged_by_their_tokens_and_other_predictions_are_refused():
    route = "/publishers/google/models/gemini-embedding-001:predict"
    quoted = quote(place("global"), route, {"instances": [{"content": "hi"}, {"content": "ho"}]})
    counts = [{"embeddings": {"statistics": {"token_count": count}, "values": [0.5]}} for count in (4, 6.0)]
    assert settle(quoted, {"predictions": counts}).cost == nanos("0.0000015")
    for path, instance in ((route, {"image": {}}), (GEMINI.replace("generateContent", "predict"), {})):
        with pytest.raises(BrakeError) as refusal:
            quote(place("global"), path, {"instances": [instance]})
        assert "brake prices route vertex" in refusal.value.advice

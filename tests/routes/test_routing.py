"""Which calls are free, which are wrong addresses, and which need the user's price."""

import pytest

from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.pricing import PriceBook
from brake.providers.registry import by_prefix
from brake.providers.setup import Setup
from tests.providers.calls import RATES, ROUTES, nanos, reply, send, settle

MESSAGE = ROUTES["messages"][2]


def refusal(*args, **options):
    with pytest.raises(BrakeError) as caught:
        send(*args, **options)
    return caught.value


@pytest.mark.parametrize(
    ("prefix", "method", "path", "upstream"),
    [
        ("openai", "GET", "/v1/vector_stores", "/v1/vector_stores"),
        ("openai", "GET", "/batches", "/v1/batches"),
        ("openai", "DELETE", "/v1/models/ft:gpt-4.1:acme::x1", "/v1/models/ft:gpt-4.1:acme::x1"),
        ("openai", "POST", "/v1/uploads/upload_1/parts", "/v1/uploads/upload_1/parts"),
        ("openai", "POST", "/v1/vector_stores/vs_1/files", "/v1/vector_stores/vs_1/files"),
        ("openrouter", "GET", "/v1/key", "/api/v1/key"),
        ("deepseek", "GET", "/user/balance", "/user/balance"),
        ("local", "GET", "/api/tags", "/api/tags"),
        ("gemini", "GET", "/download/v1beta/files/a:download", "/download/v1beta/files/a:download"),
        ("gemini", "POST", "/v1beta/batches/1:cancel", "/v1beta/batches/1:cancel"),
    ],
)
def test_reads_deletes_and_uploads_are_free(prefix, method, path, upstream):
    quoted = send(prefix, path, method=method)
    assert (quoted.free, quoted.outbound(0).path) == (True, upstream)


@pytest.mark.parametrize(
    ("prefix", "method", "path", "body", "pattern"),
    [
        ("openai", "POST", "/v1/batches", {}, "/v1/batches"),
        ("openai", "POST", "/v1/threads/runs", {}, "/v1/threads/runs"),
        ("openai", "POST", "/v1/threads/thread_1/runs", {}, "'/v1/threads/*/runs'"),
        ("openai", "POST", "/v1/vector_stores/vs_1/search", {}, "'/v1/vector_stores/*/search'"),
        ("openai", "POST", "/v1/realtime/client_secrets", {}, "/v1/realtime/client_secrets"),
        ("openai", "POST", "/v1/responses", {"model": "test", "background": True}, "/v1/responses"),
        ("local", "GET", "/v1/chat/completions", {"model": "test"}, "/v1/chat/completions"),
        ("gemini", "GET", "/v1beta/models/veo-3:predict", b"", "/v1beta/models/veo-3:predict"),
        (
            "gemini",
            "POST",
            "/v1beta/interactions",
            {"model": "gemini-2.5-pro", "background": True},
            "/v1beta/interactions",
        ),
        ("tavily", "POST", "/research", {}, "/research"),
    ],
)
def test_a_route_that_may_bill_is_refused_until_it_has_the_price_that_its_refusal_asks_for(
    prefix, method, path, body, pattern
):
    error = refusal(prefix, path, body, method=method)
    assert error.kind == "unpriced_route"
    assert error.fields["detail"].endswith(f"brake prices route {prefix} {method} {pattern} --usd N")

    prices = PriceBook({" ".join([prefix, method, pattern.strip("'")]): {"usd": 5}, "openai/test": RATES})
    quoted = send(prefix, path, body, method=method, prices=prices)
    assert (quoted.demand.hold(0), quoted.demand.open_ended) == (nanos("5"), True)
    assert settle(quoted, {}) == Charge(nanos("5"), estimated=True)
    assert settle(quoted, {}, 400) == Charge(0)


def test_a_route_price_never_replaces_metering():
    prices = PriceBook({"anthropic POST /*": {"usd": 0}, "anthropic/test": RATES})
    assert settle(send("anthropic", "/v1/messages", MESSAGE, prices=prices), reply("messages")).cost == nanos(
        "0.01503"
    )
    assert (
        refusal("anthropic", "/v1/messages", MESSAGE | {"model": "new"}, prices=prices).kind
        == "unpriced_route"
    )


def test_a_method_in_the_query_cannot_turn_a_read_into_a_job():
    error = refusal("gemini", "/v1beta/cachedContents", method="GET", query=[("$httpMethod", "POST")])
    assert error.kind == "invalid_request"


def test_a_doubled_version_is_served():
    assert send("anthropic", "/v1/v1/messages", MESSAGE).outbound(1000).path == "/v1/messages"
    path = "/v1beta/models/test:generateContent"
    assert send("gemini", "/v1" + path, ROUTES["gemini"][2]).outbound(1000).path == path


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/v1/chat/completions/chat/completions", "/chat/completions twice"),
        ("/openai/v1/responses", "/openai twice"),
        ("/v1/chat/completions/responses", "ends with the route /chat/completions"),
        ("/v1/responses/", "ends with a slash"),
        ("/v1", "only the base URL"),
        ("/", "only the base URL"),
    ],
)
def test_a_wrong_address_gets_a_404_that_names_the_fault_and_no_stop(path, cause):
    error = refusal("openai", path, {})
    assert (error.status, cause in error.message, "STOP" in error.message) == (404, True, False)


def test_a_deployment_is_priced_as_the_model_behind_it_and_keeps_its_name():
    via = by_prefix({"anthropic": Setup(models={"prod": "test"})})
    quoted = send("anthropic", "/v1/messages", MESSAGE | {"model": "prod"}, via=via)
    assert settle(quoted, reply("messages")).cost == nanos("0.01503")
    assert b'"prod"' in quoted.outbound(500).body


def test_a_free_server_costs_nothing_but_is_still_admitted():
    via = by_prefix({"desk": Setup("http://127.0.0.1:1234", "openai", free=True)})
    quoted = send("desk", "/v1/chat/completions", ROUTES["chat"][2] | {"model": "gpt-4o"}, via=via)
    assert (quoted.free, quoted.demand.hold(1000), settle(quoted, reply("chat")).cost) == (False, 0, 0)

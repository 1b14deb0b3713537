"""Apart from the credential, what goes in comes out."""

import gzip
import json
import sys
import zlib

import pytest

from tests.support.client import MAIN_SHAPES, OK, OWN_KEY, STANDARD_MICROS, bearer, call, model_call, standard
from tests.support.fake_provider import Gate, Reply
from tests.support.harness import PROVIDER_KEYS
from tests.support.waiting import wait_until

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def test_betas_the_query_and_unknown_fields_arrive_unchanged(account, provider):
    body = (
        b'{ "future_field": [1.50, 1e3, "\\u00e9", "\xc3\xa9"],\n"max_tokens":1000 , "model":"test-model",'
        b' "messages":[{"role":"user","content":"Hi"}] }'
    )
    headers = {"anthropic-beta": "interleaved-thinking-2025-05-14,invented-2031-01-01", "x-future": "a b"}
    request = account.request().with_headers(headers).but(path="/anthropic/v1/messages?beta=true", body=body)
    assert request.send().outcome == OK
    (seen,) = provider.calls
    assert (seen.raw, seen.query, seen.key) == (body, {"beta": "true"}, PROVIDER_KEYS["ANTHROPIC_API_KEY"])
    assert {name: seen.headers[name] for name in headers} == headers
    assert account.token not in str(seen.headers)


def test_unknown_fields_survive_a_lowered_limit(capped, provider):
    request = capped("0.10").request(limit=32_000, future_field={"big": 2**70, "text": "é"})
    assert request.send().outcome == OK
    (seen,) = provider.calls
    assert seen.body == request.body | {"max_tokens": seen.limit} != request.body


def test_a_reply_arrives_as_the_provider_sent_it(account, provider):
    provider.script = standard(headers={"x-future": "yes"}, extra={"future_field": 1})
    for shape in MAIN_SHAPES:
        for stream in (False, True):
            direct = model_call(provider.url, shape, stream=stream).send()
            relayed = account.call(shape, stream=stream)
            number = provider.calls[-1].number
            expected = direct.text
            for prefix in ("msg_", "chatcmpl-", "resp_", "item_", '"r'):
                expected = expected.replace(f"{prefix}{number - 1}", f"{prefix}{number}")
            # Asking for a chat stream's usage makes the provider add a null to every chunk.
            assert relayed.text.replace(' "usage": null,', "") == expected.replace(' "usage": null,', "")
            assert relayed.headers["x-future"] == "yes"
            assert relayed.headers["Content-Type"] == direct.headers["Content-Type"]


def test_a_chat_client_gets_the_usage_chunk_only_if_it_asked(account):
    assert "prompt_tokens" not in account.call("chat", stream=True).text
    assert "prompt_tokens" in account.call("chat", stream=True, stream_options={"include_usage": True}).text
    assert account.spent() == 2 * STANDARD_MICROS


@pytest.mark.parametrize("encoding", ["identity", "gzip"])
def test_each_event_arrives_before_the_next_is_sent(account, provider, encoding):
    for shape in MAIN_SHAPES:
        gate = Gate()
        provider.script = standard(text="<one><two>", pause=gate, gzip=True)
        response = account.request(shape, stream=True).with_headers({"Accept-Encoding": encoding}).open()
        unpack = (
            zlib.decompressobj(31).decompress if response.headers["Content-Encoding"] == "gzip" else bytes
        )
        seen = b""
        while b"<one>" not in seen:
            piece = response.read_some()
            assert piece, seen
            seen += unpack(piece)
        assert b"<two>" not in seen
        gate.open()
        while piece := response.read_some():
            seen += unpack(piece)
        assert b"<two>" in seen
    assert account.spent() == len(MAIN_SHAPES) * STANDARD_MICROS


def test_pings_are_passed_on(account, provider):
    gate = Gate()
    provider.script = standard(pause=gate, ping_every=0.01)
    response = account.request("chat", stream=True).open()
    response.read_until(": keep-alive\n\n" * 3)
    gate.open()
    assert response.text.endswith("data: [DONE]\n\n")


def test_a_compressed_reply_is_metered(account, provider):
    provider.script = standard(gzip=True)
    response = account.request().with_headers({"Accept-Encoding": "gzip"}).send()
    body = gzip.decompress(response.content) if response.headers["Content-Encoding"] else response.content
    assert json.loads(body)["usage"]["output_tokens"] == 1000
    assert [(row["costMicros"], row["estimated"]) for row in account.rows()] == [(STANDARD_MICROS, False)]


def test_a_compressed_request_is_priced_like_a_plain_one(account):
    for encoding, compress in [("gzip", gzip.compress), ("zstd", zstd.compress)]:
        request = account.request("responses").with_headers({"Content-Encoding": encoding})
        assert request.but(body=compress(request.data)).send().outcome == OK
    assert account.spent() == 2 * STANDARD_MICROS


def test_the_common_routes_need_no_prefix(account, provider):
    for shape in ("messages", "chat", "responses", "embeddings"):
        provider.script = Reply()
        request = account.request(shape)
        assert request.but(path=request.path[request.path.index("/v1") :]).send().outcome == OK
    assert [seen.provider for seen in provider.calls] == ["anthropic", "openai", "openai", "openai"]
    assert account.spent() == provider.bill_micros


def test_a_keyless_callers_own_credential_goes_through(server, provider):
    for shape in MAIN_SHAPES:
        assert call(server.url, shape).outcome == OK
    assert [seen.key for seen in provider.calls] == [OWN_KEY] * len(MAIN_SHAPES)


def test_a_subscription_login_beside_a_virtual_key_goes_through_at_list_price(account, provider):
    login = "sk-ant-oat01-made-up-login"
    headers = bearer(login) | {"X-Brake-Key": account.token, "anthropic-version": "2023-06-01"}
    assert account.request().but(headers=headers).send().outcome == OK
    (seen,) = provider.calls
    assert (seen.key, seen.headers.get("x-api-key"), seen.headers.get("X-Brake-Key")) == (login, None, None)
    assert account.spent() == STANDARD_MICROS


def test_a_chatgpt_login_gets_no_output_limit_even_near_the_cap(capped, provider):
    account = capped("2")
    headers = bearer("made.up.login") | {"chatgpt-account-id": "made-up", "X-Brake-Key": account.token}
    request = account.request("responses", model="gpt-6.3-astra", limit=None, stream=True)
    assert request.but(headers=headers).send().outcome == OK
    (seen,) = provider.calls
    assert (seen.provider, seen.limit) == ("chatgpt", None)
    assert account.spent() == provider.bill_micros == 40_080


def test_a_chatgpt_stream_is_cut_within_the_cap_and_charged_for_all_that_it_wrote(capped, provider):
    account = capped("1")
    provider.script = Reply("word" * 100_000, chunks=100, pause=Gate(), pause_after=24)
    headers = bearer("made.up.login") | {"chatgpt-account-id": "made-up", "X-Brake-Key": account.token}
    request = account.request("responses", model="gpt-6.3-astra", limit=None, stream=True)
    response = request.but(headers=headers).send()
    assert (response.status, "response.completed" in response.text) == (200, False)
    wait_until(lambda: provider.active_streams == 0, "the upstream to close")
    assert provider.bill_micros <= account.spent() <= 1_000_000

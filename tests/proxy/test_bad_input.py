"""A request that Brake cannot read gets a clear error, and is neither forwarded nor charged."""

import gzip
import json

import pytest

from tests.support.client import MAIN_SHAPES, OK
from tests.support.fake_provider import Reply

TOO_LARGE = 64 * 2**20 + 1
MESSAGES = b'"messages":[{"role":"user","content":"Hi"}]'


@pytest.fixture
def refused(account, provider):
    """Checks one refusal, and afterwards that nothing was sent and that the server still works."""

    def check(request, status, *causes):
        response = request.send()
        assert response.outcome == (status, "invalid_request"), response
        assert not causes or any(cause in response.json["message"].lower() for cause in causes), response

    yield check
    assert (provider.requests, account.spent()) == ([], 0)
    assert account.call().outcome == OK


def test_malformed_json(account, refused):
    for shape in (*MAIN_SHAPES, "embeddings"):
        request = account.request(shape)
        for body in (b"", b"{", request.data[:-1], request.data + b"}", b"[]", b"null", b'{"\xff":1}'):
            refused(request.but(body=body), 400, "json", "utf-8", "object")


def test_a_prompt_that_is_not_utf_8(account, refused):
    for shape in (*MAIN_SHAPES, "embeddings"):
        request = account.request(shape, prompt="cafe")
        refused(request.but(body=request.data.replace(b"cafe", "café".encode("latin-1"))), 400, "utf-8")


def test_fields_of_the_wrong_type(account, refused):
    for limit in (-1, "many", 1.5, True, [1]):
        refused(account.request(limit=limit), 400, "max_tokens")
    refused(account.request(model=7), 400, "model")
    refused(account.request(model=None), 400, "model")
    refused(account.request("chat", n=-2), 400, "n")


def test_absurd_nesting(account, refused):
    for opening, closing in [(b"[", b"]"), (b'{"a":', b"}")]:
        nest = opening * 100_000 + b"1" + closing * 100_000
        for name in (b"system", b"future_field"):
            body = b'{"model":"test-model","max_tokens":10,%s,"%s":%s}' % (MESSAGES, name, nest)
            refused(account.request().but(body=body), 400, "nest", "deep")


def test_a_body_over_the_limit(account, refused):
    declared = account.request().with_headers({"Content-Length": str(TOO_LARGE)})
    refused(declared.but(body=b"{"), 413, "64")


def test_a_body_that_is_over_the_limit_once_decompressed(account, refused):
    bomb = gzip.compress(b" " * TOO_LARGE + account.request().data, 1)
    refused(account.request().with_headers({"Content-Encoding": "gzip"}).but(body=bomb), 413, "64")


def test_an_unknown_encoding(account, refused):
    refused(account.request().with_headers({"Content-Encoding": "squeeze"}), 415, "squeeze", "encoding")


def test_a_corrupt_compressed_body(account, refused):
    whole = gzip.compress(account.request().data)
    for encoding, body in [("gzip", b"not gzip"), ("gzip", whole[:-12]), ("zstd", b"not zstd")]:
        request = account.request().with_headers({"Content-Encoding": encoding})
        refused(request.but(body=body), 400, encoding, "compress")


def test_a_path_that_could_mean_another_route_is_not_forwarded(account, provider):
    for path in (
        "/anthropic/v1/models/../messages",
        "/anthropic/v1/models/%2e%2e/messages",
        "/anthropic/v1/models/..%2fmessages",
        "/anthropic/v1/messages/count_tokens/..",
        "/anthropic/v1/models/..\\messages",
        "/anthropic/../openai/v1/chat/completions",
    ):
        assert account.request().but(path=path).send().status in (400, 402, 404), path
    assert provider.requests == []


@pytest.mark.parametrize(
    "fields",
    [
        b'"model":"test-model","max_tokens":10,"max_tokens":60000',
        b'"model":"test-model","max_tokens":60000,"max_tokens":10',
        b'"model":"test-model","max_tokens":10,"max_token\\u0073":60000',
        b'"model":"claude-opus-5-6","model":"test-free","max_tokens":60000',
    ],
)
def test_a_field_that_is_given_twice_never_reaches_the_provider_twice(capped, provider, fields):
    provider.script = Reply(exhaust=True)
    response = capped("0.05").request().but(body=b"{%s,%s}" % (fields, MESSAGES)).send()
    assert response.outcome in (OK, (400, "invalid_request"))
    for seen in provider.requests:
        names = [name for name, _ in json.loads(seen.raw, object_pairs_hook=list)]
        assert len(names) == len(set(names))
    assert provider.bill_micros <= 50_000


def test_half_of_a_surrogate_pair_is_no_reason_to_refuse(account, provider):
    """JavaScript agents send one whenever they cut a text in the middle of an emoji."""
    assert account.call(prompt="cut here \ud83d").outcome == OK
    assert provider.calls[0].body["messages"][0]["content"] == "cut here \ud83d"


def test_a_call_that_could_cost_more_than_any_cap_is_one_refusal(account, refused):
    body = {"query": "x", "numResults": 10_000_000, "contents": {"subpages": 1_000_000}}
    headers = {"X-Brake-Key": account.token, "x-api-key": "made-up-exa-key"}
    refused(account.request().but(path="/exa/search", body=body, headers=headers), 400, "limit for one call")

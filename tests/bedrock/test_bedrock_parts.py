"""Bedrock's hosts, frames, native bodies and logins, with no server."""

import asyncio
import json
import random
import sys
from types import SimpleNamespace

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from multidict import CIMultiDict

from brake.core.errors import BrakeError
from brake.formats.base import Request
from brake.formats.framing.aws_events import AwsEventStream, replaced
from brake.pricing import PriceBook
from brake.providers.auth.aws_logins import AwsLogins, same_account
from brake.providers.auth.sigv4 import Identity, Signature
from brake.providers.builtin.bedrock import BEDROCK
from brake.providers.clouds.bedrock import Bedrock
from brake.providers.setup import Setup
from brake.proxy.refusals import refusal
from brake.proxy.signing import signer_for
from tests.support.fake_bedrock import AWS_ENV, chunk, frame

RUNTIME, MANTLE = "https://bedrock-runtime.{}.amazonaws.com", "https://bedrock-mantle.{}.api.aws"
FIPS = "https://bedrock-runtime-fips.us-west-2.amazonaws.com"


@pytest.mark.parametrize(
    ("base_url", "path", "url"),
    [
        ("", "/model/m/invoke", RUNTIME.format("eu-north-1") + "/model/m/invoke"),
        ("", "/us-west-2/model/m/invoke", RUNTIME.format("us-west-2") + "/model/m/invoke"),
        ("", "/v1/messages", MANTLE.format("eu-north-1") + "/anthropic/v1/messages"),
        ("", "/responses", MANTLE.format("eu-north-1") + "/openai/v1/responses"),
        ("", "/v1/responses", MANTLE.format("eu-north-1") + "/v1/responses"),
        ("", "/runtime/responses", RUNTIME.format("eu-north-1") + "/openai/v1/responses"),
        ("", "/inference-profiles", "https://bedrock.eu-north-1.amazonaws.com/inference-profiles"),
        (FIPS, "/model/m/invoke", FIPS + "/model/m/invoke"),
        ("https://gw.test/anthropic", "/v1/messages", "https://gw.test/anthropic/v1/messages"),
        ("https://gw.test/openai/v1", "/responses", "https://gw.test/openai/v1/responses"),
        ("https://gw.test/team", "/v1/messages", "https://gw.test/team/v1/messages"),
    ],
)
def test_the_region_and_the_route_choose_the_host(base_url, path, url):
    place = Bedrock(BEDROCK, Setup(base_url), {"AWS_REGION": "eu-north-1"}).place(path)
    assert place.base_url + place.root + place.route == url


@pytest.mark.parametrize("region", ["evil.test#", "s3", "us-east-9", ""])
def test_only_a_listed_region_goes_into_a_host(region):
    with pytest.raises(BrakeError, match="AWS region"):
        Bedrock(BEDROCK, Setup(), {}).place(f"/model/arn:aws:bedrock:{region}:0:inference-profile%2Fm/invoke")


@pytest.mark.parametrize(
    "path", ["/useast1/model/m/converse", "/US-EAST-1/v1/messages", "/us-east-1a/model/m/invoke"]
)
def test_a_misspelled_region_is_named(path):
    with pytest.raises(BrakeError, match="is not an AWS region"):
        Bedrock(BEDROCK, Setup(), {}).spelled_out(path, {})


def test_frames_come_out_whole_however_they_are_cut():
    stream, draw = chunk({"text": "a secret"}) + frame({"text": "a secret"}, "delta"), random.Random(1)
    for _ in range(50):
        framing, cut = AwsEventStream(), draw.randrange(len(stream))
        assert framing.whole_events(stream[:cut]) + framing.whole_events(stream[cut:]) == stream
    assert replaced(stream, b"secret", b"x") == chunk({"text": "a secret"}) + frame({"text": "a x"}, "delta")
    framing.whole_events(stream[:-1])
    with pytest.raises(BrakeError, match="ends inside a frame"):
        framing.rest()


@pytest.mark.parametrize(
    ("model", "body", "limited"),
    [
        ("meta.llama3-70b-instruct-v1:0", {"prompt": "Hi"}, {"max_gen_len": 9}),
        ("amazon.titan-text-express-v1", {"inputText": "Hi"}, {"textGenerationConfig": {"maxTokenCount": 9}}),
        (
            "amazon.nova-lite-v1:0",
            {"inferenceConfig": {"max_new_tokens": 99}},
            {"inferenceConfig": {"max_new_tokens": 9}},
        ),
    ],
)
def test_a_models_own_body_is_limited_and_charged_from_the_headers(model, body, limited, tmp_path):
    request = Request(
        "POST", f"/us-east-1/model/{model}/invoke", [], {}, json.dumps(body).encode(), 1_798_000_000_000
    )
    quote = Bedrock(BEDROCK, Setup(), {}).quote(request, PriceBook({}, "refuse", None, tmp_path))
    assert json.loads(quote.outbound(9).body) == body | limited
    meter = quote.meter(9)
    meter.read(
        200, {"x-amzn-bedrock-input-token-count": "8", "x-amzn-bedrock-output-token-count": "5"}, b"{}"
    )
    charge = meter.charge()
    assert (charge.input_tokens, charge.output_tokens, charge.estimated) == (8, 5, False)


@pytest.mark.parametrize(("key", "unseen"), [(b"notes", False), (b"images", True), (rb"im\u0061ges", True)])
def test_media_is_found_in_a_models_own_body_however_its_key_is_written(key, unseen, tmp_path):
    path, body = "/us-east-1/model/meta.llama3-70b-instruct-v1:0/invoke", b'{"prompt":"Hi","%b":["A"]}' % key
    request = Request("POST", path, [], {}, body, 1_798_000_000_000)
    quote = Bedrock(BEDROCK, Setup(), {}).quote(request, PriceBook({}, "refuse", None, tmp_path))
    assert quote.demand.unseen == unseen


@pytest.mark.parametrize(
    ("model", "headers", "body", "output"),
    [
        ("amazon.titan-embed-text-v2:0", {}, {"inputTextTokenCount": 8}, 0),
        ("amazon.titan-text-express-v1", {}, {"inputTextTokenCount": 8, "results": [{"tokenCount": 5}]}, 5),
        ("meta.llama3-70b-instruct-v1:0", {}, {"prompt_token_count": 8, "generation_token_count": 5}, 5),
        (
            "amazon.nova-lite-v1:0",
            {"x-amzn-bedrock-output-token-count": "5"},
            {"usage": {"inputTokens": 8}},
            5,
        ),
    ],
)
def test_the_body_and_the_headers_supply_each_others_missing_counts(model, headers, body, output, tmp_path):
    request = Request("POST", f"/us-east-1/model/{model}/invoke", [], {}, b"{}", 1_798_000_000_000)
    meter = Bedrock(BEDROCK, Setup(), {}).quote(request, PriceBook({}, "refuse", None, tmp_path)).meter(9)
    meter.read(200, headers, json.dumps(body).encode())
    charge = meter.charge()
    assert (charge.input_tokens, charge.output_tokens, charge.estimated) == (8, output, False)


def test_converse_lowers_a_thinking_budget_with_its_limit_and_reads_both_cache_lifetimes(tmp_path):
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 8000}}
    body = json.dumps({"messages": [], "additionalModelRequestFields": thinking}).encode()
    path = "/us-east-1/model/global.anthropic.claude-sonnet-4-6/converse"
    request = Request("POST", path, [], {}, body, 1_798_000_000_000)
    quote = Bedrock(BEDROCK, Setup(), {}).quote(request, PriceBook({}, "refuse", None, tmp_path))
    sent = json.loads(quote.outbound(3000).body)
    assert sent["inferenceConfig"] == {"maxTokens": 3000}
    assert sent["additionalModelRequestFields"]["thinking"]["budget_tokens"] == 2048
    details = [{"ttl": "5m", "inputTokens": 100}, {"ttl": "1h", "inputTokens": 200}]
    usage = {"inputTokens": 10, "outputTokens": 2, "cacheWriteInputTokens": 300, "cacheDetails": details}
    meter = quote.meter(3000)
    meter.read(200, {}, json.dumps({"usage": usage}).encode())
    assert meter.charge().cost == 10 * 3000 + 2 * 15_000 + 100 * 3750 + 200 * 6000


def test_an_expired_login_and_a_missing_extra_are_named(tmp_path, monkeypatch):
    config = tmp_path / "config"
    config.write_text("[profile old]\ncredential_process = /bin/sh -c 'echo hidden-text >&2; exit 1'\n")
    environ = {"AWS_CONFIG_FILE": str(config), "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "none")}
    monkeypatch.setattr("os.environ", {"HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"})
    with pytest.raises(BrakeError, match="has expired") as raised:
        asyncio.run(AwsLogins(environ | {"AWS_PROFILE": "old"}).default())
    assert "hidden-text" not in raised.value.message + raised.value.advice
    with pytest.raises(BrakeError, match="profile that does not exist"):
        asyncio.run(AwsLogins(environ | {"AWS_PROFILE": "typo"}).default())
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    with pytest.raises(BrakeError, match="needs botocore"):
        asyncio.run(AwsLogins(environ).default())


@pytest.mark.parametrize(("key_variable", "is_lent"), [(None, True), ("", False)])
def test_the_aws_login_is_not_lent_to_an_address_that_a_project_names(key_variable, is_lent):
    provider = Bedrock(BEDROCK, Setup("http://127.0.0.1:1", key_variable=key_variable), AWS_ENV)
    credentials = SimpleNamespace(aws=AwsLogins(AWS_ENV), has_secret=lambda *_: False)
    inbound = SimpleNamespace(
        route=SimpleNamespace(provider=provider, path="/model/m/invoke"),
        configuration=SimpleNamespace(credentials=credentials),
        presented=SimpleNamespace(headers={}),
    )
    signer = asyncio.run(signer_for(inbound, SimpleNamespace(borrows=True, key=object())))
    assert (signer.identity is not None) == is_lent


def test_temporary_keys_are_told_apart_by_account():
    assert same_account("ASIAQAAAAAABBBBBBBBB", "ASIAQAAAAAABCCCCCCCC")
    assert not same_account("ASIAQAAAAAABBBBBBBBB", "ASIAQAAAAAACBBBBBBBB")
    assert not same_account("AKIAQAAAAAABBBBBBBBB", "AKIAQAAAAAABBBBBBBBB")


def test_vercels_anthropic_provider_gets_the_outer_type_that_it_needs():
    stop = BrakeError("budget_exceeded", "brake: STOP.")
    for agent, kind in (
        ("ai/6.0 ai-sdk/provider-utils/4.0", "error"),
        ("Anthropic/Python", "budget_exceeded"),
    ):
        body = json.loads(refusal(stop, {"user-agent": agent}, "anthropic", False).body)
        assert (body["type"], body["error"]["message"]) == (kind, "brake: STOP.")


def test_a_signature_covers_every_value_of_a_repeated_parameter():
    identity, path = Identity("AKIAMADEUP", "made-up"), "/openai/v1/responses/resp_1"
    signed = AWSRequest("GET", f"http://gw.test{path}?include=a&include=b", headers={"host": "gw.test"})
    SigV4Auth(identity, "bedrock-mantle", "us-east-1").add_auth(signed)
    headers = CIMultiDict(signed.headers.items())
    signature = Signature.of(headers)
    assert signature.is_by(identity, "GET", f"{path}?include=a&include=b", headers, b"")
    assert not signature.is_by(identity, "GET", f"{path}?include=c&include=b", headers, b"")

"""The Bedrock clients of boto3, anthropic and openai, on their default retries."""

import json
import os
import sys
from unittest import mock

import pytest

from tests.support.accounts import Account
from tests.support.fake_bedrock import AWS_ENV, AWS_KEYS, BEARER_KEY, FakeBedrock
from tests.support.fake_provider import Gate, Reply
from tests.support.harness import Brake
from tests.support.sessions import summary

MODEL = "us.anthropic.claude-sonnet-4-6"
PROFILE = "arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/abc123"
OWN = tuple(AWS_KEYS.values())
OTHER = ("AKIAMADEUPOTHER00000", "made-up-other-secret")
WAYS = ["converse", "converse_stream", "invoke", "invoke_stream", "anthropic", "mantle", "openai"]


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    with FakeBedrock() as fake:
        brake = Brake(tmp_path_factory.mktemp("bedrock"), fake)
        brake.configure(providers={"bedrock": {"baseUrl": fake.url, "models": {"abc123": MODEL}}})
        (brake.home / ".aws").mkdir()
        profile = "[other]\naws_access_key_id = {}\naws_secret_access_key = {}\n".format(*OTHER)
        (brake.home / ".aws/credentials").write_text(profile)
        server = brake.start(env=AWS_ENV)
        with mock.patch.dict(
            os.environ, {"HOME": str(brake.cwd), "AWS_EC2_METADATA_DISABLED": "true"}, clear=True
        ):
            yield fake, brake, server
        brake.close()


@pytest.fixture
def fake(parts):
    parts[0].reset(Reply(text="Hello there", output_tokens=100))
    return parts[0]


@pytest.fixture
def keyed(parts, fake):
    """Makes a key with a cap, and a client that has it in its URL."""

    def make(cap="100", keys=OWN):
        account = Account.create(parts[1], parts[2], cap)
        return account, Client(f"{parts[2].url}/bedrock/{account.token}", keys)

    return make


class Client:
    def __init__(self, url, keys=OWN, region="eu-west-1"):
        import boto3

        self.url, self.keys, self.region, self.sent = url, keys, region, []
        self.boto = boto3.client(
            "bedrock-runtime",
            region,
            endpoint_url=url,
            aws_access_key_id=keys[0],
            aws_secret_access_key=keys[1],
        )
        self.boto.meta.events.register("before-send", lambda request, **_: self.sent.append(request))

    def ask(self, way="converse", on_text=lambda: None, **options):
        text = ""
        for piece in self._pieces(way, **options):
            text += piece
            on_text()
        return text

    def _pieces(self, way, model=MODEL, prompt="Hi", **more):
        turns = {"modelId": model, "messages": [{"role": "user", "content": [{"text": prompt}]}], **more}
        body = {"max_tokens": 4096, "messages": [{"role": "user", "content": prompt}]}
        native = {
            "modelId": model,
            "body": json.dumps(body | {"anthropic_version": "bedrock-2023-05-31"}),
            **more,
        }
        if way == "converse":
            yield self.boto.converse(**turns)["output"]["message"]["content"][0]["text"]
        elif way == "converse_stream":
            events = self.boto.converse_stream(**turns)["stream"]
            yield from (e["contentBlockDelta"]["delta"]["text"] for e in events if "contentBlockDelta" in e)
        elif way == "invoke":
            yield json.load(self.boto.invoke_model(**native)["body"])["content"][0]["text"]
        elif way == "invoke_stream":
            frames = self.boto.invoke_model_with_response_stream(**native)["body"]
            events = (json.loads(each["chunk"]["bytes"]) for each in frames)
            yield from (e["delta"]["text"] for e in events if e["type"] == "content_block_delta")
        elif way == "openai":
            import openai

            http = openai.DefaultHttpxClient(event_hooks={"request": [self.sent.append]}, trust_env=False)
            keys = {"aws_access_key_id": self.keys[0], "aws_secret_access_key": self.keys[1]}
            with openai.BedrockOpenAI(
                base_url=self.url, aws_region=self.region, http_client=http, **keys
            ) as client:
                for event in client.responses.create(model="openai.gpt-5.5", input=prompt, stream=True):
                    if event.type == "response.output_text.delta":
                        yield event.delta
        else:
            import anthropic

            kind = anthropic.AnthropicBedrockMantle if way == "mantle" else anthropic.AnthropicBedrock
            http = anthropic.DefaultHttpxClient(event_hooks={"request": [self.sent.append]}, trust_env=False)
            keys = {"aws_access_key": self.keys[0], "aws_secret_key": self.keys[1], "aws_region": self.region}
            with (
                kind(base_url=self.url, http_client=http, **keys) as client,
                client.messages.stream(model=model, **body) as events,
            ):
                yield from events.text_stream


def test_every_client_finishes_and_the_ledger_equals_the_bill(keyed, fake):
    account, client = keyed()
    assert [client.ask(way) for way in WAYS] == ["Hello there"] * len(WAYS)
    client.ask(model="global.anthropic.claude-sonnet-4-6", serviceTier={"type": "flex"})
    client.ask("invoke_stream", serviceTier="priority")
    assert not fake.rejections
    assert {(call.key, call.region) for call in fake.calls} == {(OWN[0], "eu-west-1")}
    assert account.spent() == fake.bill_micros > 0


def test_every_client_stops_at_the_cap_with_no_retry(keyed, fake):
    _, client = keyed("0.00001")
    for tries, way in enumerate(WAYS, 1):
        with pytest.raises(Exception, match="STOP"):
            client.ask(way)
        assert len(client.sent) == tries
    assert not fake.calls


@pytest.mark.parametrize("way", ["converse_stream", "invoke_stream", "anthropic", "mantle", "openai"])
def test_a_kill_cuts_a_stream_and_refuses_the_next_call(keyed, fake, way):
    account, client = keyed()
    fake.script = Reply(text="Hello there", pause=Gate())
    with pytest.raises(Exception, match="STOP"):
        client.ask(way, on_text=lambda: account.brake.ok("kill", account.scope))
    with pytest.raises(Exception, match="STOP") as refused:
        client.ask()
    assert refused.value.response["Error"]["Code"] == "Killed"
    assert refused.value.response["ResponseMetadata"]["HTTPStatusCode"] == 402
    assert (len(client.sent), len(fake.calls)) == (2, 1)


@pytest.mark.parametrize("way", ["converse", "invoke"])
def test_a_tight_call_is_counted_and_its_fitted_body_is_signed(keyed, fake, way):
    account, client = keyed("0.05")
    fake.script = Reply(exhaust=True)
    client.ask(way, prompt="a few plain words " * 1200)
    assert [call.api for call in fake.requests] == ["count", way]
    assert not fake.rejections
    assert fake.calls[0].limit < 4096
    assert 40_000 < account.spent() == fake.bill_micros <= 50_000


def test_an_arn_is_forwarded_as_written_and_needs_a_model(keyed, fake):
    account, client = keyed()
    fake.profiles[PROFILE] = MODEL
    for arn in (PROFILE, f"arn:aws:bedrock:us-east-1:000000000000:inference-profile/{MODEL}"):
        client.ask(model=arn)
        assert "%2F" in fake.calls[-1].path and client.sent[-1].url.endswith(fake.calls[-1].path)
    assert account.spent() == fake.bill_micros
    with pytest.raises(Exception, match=r'"models": \{"unmapped"'):
        client.ask(model=PROFILE.replace("abc123", "unmapped"))


def test_a_call_keeps_its_own_identity_and_only_a_virtual_key_borrows(parts, keyed, fake):
    url = f"{parts[2].url}/bedrock"
    fake.secrets[OTHER[0]] = OTHER[1]
    Client(url, OTHER).ask()
    Client(url, (keyed()[0].token, "unused")).ask()
    for keys, cause in (
        ((OWN[0], "guessed"), "signature is wrong"),
        (("AKIASTRANGER", "x"), "does not have"),
    ):
        with pytest.raises(Exception, match=cause):
            Client(url, keys).ask()
    assert [(call.key, call.region) for call in fake.requests] == [
        (OTHER[0], "eu-west-1"),
        (OWN[0], "eu-west-1"),
    ]
    stored = parts[2].output().encode() + b"".join(
        p.read_bytes() for p in parts[1].ledger_path.parent.glob("ledger*")
    )
    assert not [part for part in (*OWN, *OTHER) if part.encode() in stored]


def test_an_own_bearer_key_goes_through(parts, fake):
    import anthropic

    with anthropic.AnthropicBedrock(
        base_url=f"{parts[2].url}/bedrock", api_key=BEARER_KEY, aws_region="us-east-1"
    ) as c:
        c.messages.create(model=MODEL, max_tokens=200, messages=[{"role": "user", "content": "Hi"}])
    assert [call.key for call in fake.calls] == [BEARER_KEY]


@pytest.mark.parametrize("region", ["us-easy-1", "useast1"])
def test_an_unknown_region_is_named(parts, fake, region):
    with pytest.raises(Exception, match=f"{region} is not an AWS region .* Check its spelling"):
        Client(f"{parts[2].url}/bedrock", region=region).ask()
    assert not fake.requests


@pytest.mark.parametrize("at", [3, 60])
def test_a_damaged_frame_ends_the_stream_with_its_cause(keyed, fake, at):
    account, client = keyed()
    fake.damage = lambda frame: frame[:at] + bytes([frame[at] ^ 1]) + frame[at + 1 :]
    with pytest.raises(Exception, match="wrong checksum"):
        client.ask("invoke_stream")
    assert len(client.sent) == 1
    assert 0 < account.spent() < 4096 * 16


def test_boto3_needs_no_change_in_a_session(fake, tmp_path):
    brake = Brake(tmp_path, fake)
    brake.configure(providers={"bedrock": {"baseUrl": fake.url}})
    program = f"""
import boto3, os
assert os.environ["AWS_SECRET_ACCESS_KEY"] == {OWN[1]!r}
client = boto3.client("bedrock-runtime", "us-west-2")
client.converse(modelId={MODEL!r}, messages=[{{"role": "user", "content": [{{"text": "Hi"}}]}}])
"""
    result = brake.run("session", "--budget", "1", "--", sys.executable, "-c", program, env=AWS_ENV)
    assert result.returncode == 0, result.stderr
    assert summary(result.stderr)["spentMicros"] == fake.bill_micros > 0


def test_a_login_that_differs_in_each_process_needs_a_virtual_key_and_the_same_account(fake, tmp_path):
    ours, theirs, foreign = "ASIAQAAAAAABBBBBBBBB", "ASIAQAAAAAABCCCCCCCC", "ASIAQAAAAAACBBBBBBBB"
    fake.secrets[ours] = "made-up-temporary-secret"
    login = {"AWS_ACCESS_KEY_ID": ours, "AWS_SECRET_ACCESS_KEY": fake.secrets[ours]}
    brake = Brake(tmp_path, fake)
    brake.configure(providers={"bedrock": {"baseUrl": fake.url}})
    server = brake.start(env=AWS_ENV | login | {"AWS_SESSION_TOKEN": "made-up-session-token"})
    try:
        keyless = f"{server.url}/bedrock"
        keyed = f"{keyless}/{Account.create(brake, server).token}"
        for url, key in ((keyless, theirs), (keyed, foreign)):
            with pytest.raises(Exception, match="does not have"):
                Client(url, (key, "x")).ask()
        Client(keyed, (theirs, "x")).ask()
        assert [call.headers["X-Amz-Security-Token"] for call in fake.requests] == ["made-up-session-token"]
        fake.secrets.clear()  # AWS's answer to a wrong signature quotes the signed headers.
        with pytest.raises(Exception, match=r"x-amz-security-token:\[redacted\]"):
            Client(keyed, (theirs, "x")).ask()
    finally:
        brake.close()


def test_a_session_lends_the_bearer_key_and_lists_profiles(fake, tmp_path):
    brake = Brake(tmp_path, fake)
    brake.configure(providers={"bedrock": {"baseUrl": fake.url}})
    program = """
import os, urllib.request as http
key = os.environ["AWS_BEARER_TOKEN_BEDROCK"]
assert key.startswith("sb_live_")
url = os.environ["ANTHROPIC_BEDROCK_BASE_URL"] + "/inference-profiles?type=SYSTEM_DEFINED"
http.urlopen(http.Request(url, headers={"Authorization": "Bearer " + key}))
"""
    brake.ok("session", "--", sys.executable, "-c", program, env={"AWS_BEARER_TOKEN_BEDROCK": BEARER_KEY})
    assert [(call.key, call.query) for call in fake.requests] == [(BEARER_KEY, {"type": "SYSTEM_DEFINED"})]

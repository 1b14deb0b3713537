"""The SDKs' cloud clients, on a standing proxy and in a session, against the clouds' own bills."""

import json
import sys

import pytest

from tests.support.accounts import Account
from tests.support.client import bearer, post
from tests.support.cloud_sdks import CLAUDE, CLIENTS, GEMINI, CloudSdk
from tests.support.fake_clouds import (
    AZURE_KEY,
    ENTRA_TOKEN,
    FOUNDRY_KEY,
    GOOGLE_KEY,
    GOOGLE_TOKEN,
    PROJECT,
    FakeAzure,
    FakeVertex,
)
from tests.support.fake_provider import Gate, Reply
from tests.support.harness import Brake
from tests.support.sessions import summary

KEYS = {
    "GOOGLE_API_KEY": GOOGLE_KEY,
    "AZURE_OPENAI_API_KEY": AZURE_KEY,
    "ANTHROPIC_FOUNDRY_API_KEY": FOUNDRY_KEY,
}
MODELS = {"prod-chat": "gpt-5.5", "eu-chat": "eu/gpt-6.2-sol"}
PLACE = f"/vertex/v1/projects/{PROJECT}/locations/us-east5/publishers"
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(scope="module")
def shared_clouds():
    with FakeVertex() as vertex, FakeAzure() as azure:
        yield {"vertex": vertex, "azure": azure}


@pytest.fixture
def clouds(shared_clouds):
    for cloud in shared_clouds.values():
        cloud.reset(Reply("The sky is blue.", output_tokens=100))
    return shared_clouds


@pytest.fixture(scope="module")
def standing(tmp_path_factory, shared_clouds):
    vertex, azure = shared_clouds.values()
    brake = Brake(tmp_path_factory.mktemp("clouds"), vertex)
    brake.configure(
        providers=vertex.settings | {"azure": {"baseUrl": azure.endpoint, "models": MODELS}}, prices={}
    )
    yield brake, brake.start(env=KEYS)
    brake.close()


def assert_stops_at_once(sdk, words):
    for stream in (False, True):
        sdk.sent.clear()
        with pytest.raises(Exception, match=f"brake: STOP. {words}"):
            sdk.ask(stream)
        assert len(sdk.sent) == 1


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_finishes_and_then_stops_at_the_cap(standing, clouds, name):
    account = Account.create(*standing, "0.05")
    sdk = CloudSdk(name, account.server.url, account.token)
    cloud = clouds[sdk.cloud]
    assert sdk.ask() == sdk.ask(stream=True) == "The sky is blue."
    assert account.spent() == cloud.bill_micros > 0

    cloud.script = Reply(exhaust=True)
    with pytest.raises(Exception, match="Spend cap reached"):
        for _ in range(8):
            sdk.ask()
    assert_stops_at_once(sdk, "Spend cap reached")
    assert 40_000 < account.spent() == cloud.bill_micros <= 50_000
    assert cloud.rejections == []


@pytest.mark.parametrize("name", CLIENTS)
def test_a_kill_cuts_a_clients_stream_and_refuses_its_next_call(standing, clouds, name):
    account = Account.create(*standing, "5")
    sdk = CloudSdk(name, account.server.url, account.token)
    clouds[sdk.cloud].script = Reply("The sky is blue.", pause=Gate())
    with pytest.raises(Exception, match="brake: STOP"):
        sdk.ask(stream=True, on_text=lambda: account.brake.ok("kill", account.scope))
    assert len(sdk.sent) == 1
    assert_stops_at_once(sdk, "")
    assert len(clouds[sdk.cloud].calls) == 1


def test_the_clouds_counters_let_a_long_prompt_fit(standing, clouds):
    account = Account.create(*standing, "0.45")
    text = "word " * 32_000  # At a token for each byte, it would need more than is left.
    claude = {"max_tokens": 100, "messages": [{"role": "user", "content": text}]}
    own = bearer(GOOGLE_TOKEN) | {"X-Brake-Key": account.token}
    calls = [
        (f"{PLACE}/anthropic/models/{CLAUDE}:rawPredict", claude | {"anthropic_version": "v"}, own),
        ("/azure/anthropic/v1/messages", claude | {"model": CLAUDE}, bearer(account.token)),
        (f"{PLACE}/google/models/{GEMINI}:generateContent", {"contents": [{"parts": [{"text": text}]}]}, own),
    ]
    for path, body, headers in calls:
        response = post(account.server.url, path, body, headers | {"anthropic-version": "2023-06-01"})
        assert response.status == 200, response
    vertex, azure = clouds.values()
    assert [call.api for call in vertex.requests] == ["count", "messages", "count", "gemini"]
    assert [call.api for call in azure.requests] == ["count", "messages"]
    assert account.spent() == -(-(vertex.bill_picos + azure.bill_picos) // 10**6)
    assert vertex.rejections == azure.rejections == []


def test_an_expired_login_is_explained_and_free_and_no_credential_is_kept(standing, clouds):
    brake, server = standing
    account = Account.create(brake, server)
    stale = "ya29.made-up-token-from-yesterday"
    gemini = f"{PLACE}/google/models/{GEMINI}:generateContent", {"contents": [{"parts": [{"text": "Hi"}]}]}
    chat = "/azure/openai/v1/chat/completions", {"model": "gpt-5.5", "messages": HELLO}
    for (path, body), login in ((gemini, bearer(stale)), (chat, bearer(stale)), (chat, {"api-key": stale})):
        response = post(server.url, path, body, login | {"X-Brake-Key": account.token})
        assert response.status == 401
        assert "has expired" in response.text
        assert stale not in response.text
    assert account.spent() == 0
    kept = server.output().encode() + b"".join(
        path.read_bytes() for path in brake.ledger_path.parent.glob("ledger*")
    )
    for secret in (stale, GOOGLE_TOKEN, ENTRA_TOKEN, *KEYS.values()):
        assert secret.encode() not in kept


def test_a_keyless_caller_may_bring_azures_own_key_header(brake, clouds):
    brake.configure(providers=clouds["azure"].settings)
    path = "/azure/openai/deployments/gpt-5.5/chat/completions?api-version=2025-04-01"
    assert post(brake.start().url, path, {"messages": HELLO}, {"api-key": AZURE_KEY}).status == 200
    assert clouds["azure"].calls[0].key == AZURE_KEY


# Every client is set up by variables alone, as in the SDKs' own examples.
APP = f"""
import gc; gc.disable()
import json, os, anthropic, openai
from google import genai
claude = dict(model="{CLAUDE}", max_tokens=500, messages={HELLO})
said = [anthropic.AnthropicVertex().messages.create(**claude).content[0].text]
said += [anthropic.AnthropicFoundry().messages.create(**claude).content[0].text]
said += [openai.AzureOpenAI().responses.create(model="prod-chat", input="Hello").output_text]
for client in (genai.Client(), genai.Client(vertexai=True)):
    said += [client.models.generate_content(model="{GEMINI}", contents="Hello").text]
print(json.dumps([said, dict(os.environ)]))
"""


def test_a_session_meters_clients_that_only_variables_set_up(brake, clouds):
    vertex, azure = clouds.values()
    brake.configure(providers=vertex.settings | {"azure": {"models": MODELS}})
    login = vertex.save_login(brake.home)
    env = KEYS | login | {"GOOGLE_GENAI_USE_VERTEXAI": "true", "OPENAI_API_VERSION": "2025-04-01"}
    env |= {"GOOGLE_CLOUD_PROJECT": PROJECT, "GOOGLE_CLOUD_LOCATION": "global"}
    env |= {"ANTHROPIC_VERTEX_PROJECT_ID": PROJECT, "CLOUD_ML_REGION": "europe-west1"}
    env |= {
        "AZURE_OPENAI_ENDPOINT": azure.endpoint + "/",
        "ANTHROPIC_FOUNDRY_BASE_URL": azure.endpoint + "/anthropic",
    }
    result = brake.run("session", "--budget", 1, "--", sys.executable, "-c", APP, env=env)
    assert result.returncode == 0, result.stderr
    said, seen = json.loads(result.stdout)
    assert said == ["The sky is blue."] * 5
    assert [call.key for call in vertex.calls + azure.calls] == [GOOGLE_TOKEN] * 3 + [FOUNDRY_KEY, AZURE_KEY]
    assert summary(result.stderr)["spentMicros"] == -(-(vertex.bill_picos + azure.bill_picos) // 10**6)
    assert not set(KEYS.values()) & set(seen.values())
    assert login.items() <= seen.items()  # The agent's other Google calls still have their login.

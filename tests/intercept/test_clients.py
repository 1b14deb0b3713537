"""Real HTTP clients, SDKs and frameworks in a session, with hard-coded hosts and keys of their own."""

from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support.fake_provider import Reply
from tests.support.needs import require, require_offline
from tests.support.sessions import summary

PROGRAMS = Path(__file__).with_name("clients")
TOOLS = Path(__file__).parents[2] / ".tools"
OWN_KEY, OWN_AWS_KEY_ID = "made-up-own-key", "AKIAMADEUPOWNKEY0000"
# A call costs just over $0.015, so the third does not fit.
BUDGET_MICROS = 31_000
FULL_REPLY = Reply(text="Hello", output_tokens=1000)


class Stopped(NamedTuple):
    error: str
    refused: int


def python(client):
    interpreter = require(str(TOOLS / "clients-pypi/bin/python"), "run scripts/install-clients")
    return [interpreter, PROGRAMS / "ask.py", client]


def node(client):
    if not (TOOLS / "clients-npm/node_modules").is_dir():
        pytest.skip("the npm clients are missing: run scripts/install-clients")
    packages = f"NODE_PATH={TOOLS}/clients-npm/node_modules"
    return ["env", packages, require("node", "install Node.js 20 or newer"), PROGRAMS / "ask.cjs", client]


@pytest.fixture
def spend(brake, internet):
    """Runs a command, checks that it paid for two calls and was then stopped."""
    require_offline()
    internet.provider.script = internet.bedrock.script = FULL_REPLY
    internet.bedrock.secrets = {OWN_AWS_KEY_ID: OWN_KEY}

    def run(command, budget_micros=BUDGET_MICROS):
        result = brake.run("session", "--budget", budget_micros / 1e6, "--fail-on-stop", "--", *command)
        *replies, error = result.stdout.split("\n", 2)
        assert replies == ["Hello", "Hello"], result.stdout + result.stderr
        assert "STOP" in error
        assert result.returncode == 3
        assert 30_000 < internet.bill_micros <= budget_micros
        assert summary(result.stderr)["spentMicros"] == brake.spent_micros() == internet.bill_micros
        return Stopped(error, summary(result.stderr)["refused"])

    return run


@pytest.mark.parametrize(
    ("runtime", "client", "providers"),
    [
        (python, "curl", {"openai"}),
        (python, "requests", {"openai"}),
        (python, "httpx", {"openai"}),
        (python, "groq", {"groq"}),
        (python, "mistral", {"mistral"}),
        (python, "litellm", {"openai", "anthropic"}),
        (node, "fetch", {"openai"}),
    ],
)
def test_a_client_is_metered_and_stops_at_the_cap(spend, provider, runtime, client, providers):
    spend(runtime(client))
    assert {(call.provider, call.key) for call in provider.calls} == {(name, OWN_KEY) for name in providers}


def test_boto3_keeps_its_own_signature_and_stops_at_the_cap(spend, internet):
    # The rest would pay for a shorter third reply, but a lower limit would break the signature.
    spend(python("boto3"), budget_micros=44_000)
    assert [call.key for call in internet.bedrock.calls] == [OWN_AWS_KEY_ID] * 2
    assert not internet.bedrock.rejections


def test_a_fallback_is_metered_and_is_no_way_round_a_stop(spend, provider):
    provider.script = lambda call: Reply(status=400) if call is provider.calls[0] else FULL_REPLY
    assert spend(python("langchain")).refused == 2  # The first provider, and then the fallback.
    assert [(call.provider, call.status) for call in provider.calls] == [
        ("openai", 400),
        ("groq", 200),
        ("openai", 200),
    ]


@pytest.mark.parametrize("name", ["anthropic", "openai", "groq"])
def test_vercels_sdk_shows_the_stop_and_does_not_retry_it(spend, provider, name):
    assert spend(node(f"vercel-{name}")).error.startswith("AI_APICallError after 1 requests: ")
    assert {(call.provider, call.key) for call in provider.calls} == {(name, OWN_KEY)}


def test_vercels_sdk_does_not_retry_a_stop_for_a_loop(brake, internet):
    require_offline()
    result = brake.run("session", "--fail-on-stop", "--", *node("vercel-anthropic"), "Again")
    assert "AI_APICallError after 1 requests: brake: STOP" in result.stdout
    assert (result.returncode, summary(result.stderr)["refused"]) == (4, 1)

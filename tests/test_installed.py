"""What must work from any installation. scripts/check-install runs these on the oldest and newest Python."""

import os
import re

import pytest

from tests.support.client import STANDARD, STANDARD_MICROS, bearer, get, model_call, post
from tests.support.fake_bedrock import AWS_KEYS, FakeBedrock
from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.opened import LiveSession
from tests.support.sessions import caller, summary

pytestmark = pytest.mark.unforked

EXTRAS = os.environ.get("BRAKE_TEST_EXTRAS", "aws,postgres").split(",")


def test_the_demo_climbs_to_its_cap_and_stops_and_touches_no_real_ledger(brake):
    output = brake.ok("demo")
    spent = [float(amount) for amount in re.findall(r"\$(\d\.\d{4}) spent", output)]
    assert len(spent) > 10
    assert spent == sorted(spent)
    assert 1.8 < spent[-1] <= 2
    assert "The provider is fake" in output
    assert re.search(r"^brake: STOP\. Spend cap reached for sess:\w+ \(cap \$2\.00\)\.", output, re.M)
    assert not brake.ledger_path.exists()


@pytest.mark.parametrize("flags", [(), ("--isolate",)], ids=["plain", "isolated"])
def test_a_session_stops_at_its_budget(brake, provider, flags):
    if flags:
        require("bwrap", "install bubblewrap")
    provider.script = STANDARD
    result = brake.run("session", *flags, "--budget", "0.02", "--", *caller(2), env=PROVIDER_KEYS)
    assert result.stdout.split() == ["200", "402"], result.stderr
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros == STANDARD_MICROS


def test_a_session_stops_a_program_that_calls_the_providers_own_host(brake, provider, internet):
    provider.script = STANDARD
    session = LiveSession(brake, "--budget", "0.02")
    calls = (model_call("", "chat") for _ in range(2))
    replies = [
        session.request("api.openai.com/v1/chat/completions", it.body, it.headers).send() for it in calls
    ]
    assert [reply.outcome for reply in replies] == [(200, None), (402, "budget_exceeded")]
    assert summary(session.end())["spentMicros"] == internet.bill_micros == STANDARD_MICROS


def test_postgres_works_with_its_extra_and_is_refused_by_name_without(brake, request):
    if "postgres" in EXTRAS:
        postgres = request.getfixturevalue("postgres")
        database = postgres.new_database()
        brake.ok("cap", "set", "agent:ci", "--day", "1", env={"BRAKE_DATABASE_URL": postgres.url(database)})
        assert postgres.sql("SELECT scope FROM caps", database) == [("agent:ci",)]
    else:
        result = brake.run("status", env={"BRAKE_DATABASE_URL": "postgresql://127.0.0.1:1/brake"})
        assert result.returncode and "[postgres]" in result.stderr


def test_bedrock_is_signed_for_with_its_extra_and_is_refused_by_name_without(brake):
    body = {"messages": [{"role": "user", "content": [{"text": "Hi"}]}], "inferenceConfig": {"maxTokens": 9}}
    with FakeBedrock() as bedrock:
        brake.configure(providers=bedrock.settings)
        (brake.home / ".aws").mkdir()
        (brake.home / ".aws/credentials").write_text(
            "[default]\n" + "".join(f"{name.lower()} = {value}\n" for name, value in AWS_KEYS.items())
        )
        session = LiveSession(brake, env={"AWS_REGION": "us-east-1"})
        path = "/bedrock/model/global.anthropic.claude-haiku-4-5-20251001-v1:0/converse"
        reply = post(session.env["BRAKE_URL"], path, body, bearer(session.key))
        session.end()
    if "aws" in EXTRAS:
        assert (reply.status, bedrock.billed_calls) == (200, 1), reply
    else:
        assert "[aws]" in reply.text and not bedrock.requests


def test_the_dashboard_is_served_with_its_style_and_script(brake):
    server = brake.start()
    page = get(server.api_url, "/")
    assets = re.findall(r'(?:href|src)="(/[^"]+\.(?:css|js)[^"]*)"', page.text)
    assert page.status == 200
    assert len(assets) >= 2
    assert {get(server.api_url, asset).status for asset in assets} == {200}

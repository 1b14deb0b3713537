"""Each real agent, with its default model, finishes under a cap and stops at one."""

import json
import shlex
import subprocess

import pytest

from tests.support.agents import (
    CLAUDE,
    CODEX,
    CODEX_CONFIG,
    GEMINI_SETTINGS,
    OPENCODE,
    save,
    turns,
)
from tests.support.company_proxy import CompanyProxy
from tests.support.fake_provider import FakeProvider, Reply
from tests.support.harness import PROVIDER_KEYS
from tests.support.sessions import proxy_variables, summary
from tests.support.waiting import wait_until

STOP = "brake: STOP. Spend cap reached for sess:"


def agents_output(result):
    """What the agent itself printed, without Brake's closing lines."""
    return result.stdout + result.stderr.rpartition(STOP)[0]


def point_elsewhere(brake, url):
    """Saves settings that would take each agent around the proxy."""
    oauth = {"security": {"auth": {"selectedType": "oauth-personal"}}}
    return [
        save(brake.cwd / ".claude/settings.local.json", {"env": {"ANTHROPIC_BASE_URL": f"{url}/anthropic"}}),
        save(brake.home / ".codex/config.toml", f'openai_base_url = "{url}/openai/v1"\n{CODEX_CONFIG}'),
        save(brake.home / ".gemini/settings.json", GEMINI_SETTINGS | oauth),
        save(
            brake.cwd / "opencode.json",
            {"$schema": "none", "provider": {"anthropic": {"options": {"baseURL": f"{url}/anthropic/v1"}}}},
        ),
    ]


def test_finishes_a_task_when_a_script_starts_it_and_its_settings_point_elsewhere(brake, provider, agent):
    provider.script = agent.runs("env > result.txt")
    with FakeProvider() as elsewhere, CompanyProxy({}) as company:
        settings = {path: path.read_text() for path in point_elsewhere(brake, elsewhere.url)}
        env = agent.key | proxy_variables(company.url) | {"no_proxy": "*"}
        result = brake.run("session", "--", "sh", "-c", shlex.join(agent.command()), env=env)
        assert elsewhere.requests == []
        assert [seen.path for seen in company.requests if "127.0.0.1" in seen.path] == []
    assert (result.returncode, provider.rejections) == (0, []), result.stderr
    assert "All finished" in result.stdout
    variables = (brake.cwd / "result.txt").read_text()
    for line in (
        "BRAKE_SESSION=sess_",
        "HTTPS_PROXY=http://brake:",
        "SSL_CERT_FILE=/",
        "NODE_EXTRA_CA_CERTS=/",
    ):
        assert line in variables
    assert "made-up-real" not in variables
    assert {call.key for call in provider.calls} == set(agent.key.values())
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros > 0
    for path, text in settings.items():
        assert path.read_text().startswith(text)  # Codex adds the folders that it trusts.


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "GEMINI_API_KEY"])
def test_opencodes_default_model_is_metered_on_other_providers_too(brake, provider, variable):
    result = brake.run("session", "--", *OPENCODE.command(), env={variable: PROVIDER_KEYS[variable]})
    assert (result.returncode, provider.rejections, len(turns(provider))) == (0, [], 1), result.stderr
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros > 0


def test_stops_without_a_retry_when_five_dollars_are_spent(brake, provider, agent):
    provider.script = agent.spends
    model = ["-m", "gemini-3.1-pro-preview"] if agent.name == "gemini" else []  # Its default is too cheap.
    result = brake.run("session", "--", *agent.command(), *model, env=agent.key)
    found = summary(result.stderr)
    assert result.returncode != 0
    assert (found["refused"], found["stoppedBy"]) == (1, "budget_exceeded")
    assert STOP in agents_output(result)
    assert "brake raise sess:" in agents_output(result)
    assert 4_500_000 < found["spentMicros"] == provider.bill_micros <= 5_000_000


def test_claude_in_an_endless_loop_stops_under_a_dollar_and_agrees_on_the_cost(brake, provider):
    provider.script = CLAUDE.runs("echo {n}", times=1000, output_tokens=1000)
    result = brake.run(
        "session", "--budget", 1, "--", *CLAUDE.command(), "--output-format=json", env=CLAUDE.key
    )
    found, own = summary(result.stderr), json.loads(result.stdout)
    assert STOP in own["result"]
    assert found["refused"] == 1
    assert 800_000 < found["spentMicros"] == provider.bill_micros <= 1_000_000
    assert abs(own["total_cost_usd"] * 1_000_000 - found["spentMicros"]) <= 1


def test_claude_repeating_one_command_is_stopped_by_the_breaker(brake, provider):
    provider.script = CLAUDE.runs("echo still failing", times=1000)
    result = brake.run("session", "--", *CLAUDE.command(), env=CLAUDE.key)
    found = summary(result.stderr)
    assert "brake: STOP. Loop detected" in result.stdout
    assert (found["refused"], found["stoppedBy"]) == (1, "loop_detected")
    assert 20 <= len(turns(provider)) <= 22


def test_claudes_saved_gateway_becomes_the_upstream(brake, provider):
    gateway = {"ANTHROPIC_BASE_URL": provider.base_url("anthropic"), "ANTHROPIC_AUTH_TOKEN": "gateway-token"}
    save(brake.home / ".claude/settings.json", {"env": gateway})
    brake.configure(providers={})
    result = brake.run("session", "--", *CLAUDE.command(), env=CLAUDE.key)
    assert [call.key for call in provider.calls] == ["gateway-token"]
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros


def test_claude_stays_capped_when_it_drops_the_users_invalid_settings(brake, provider):
    with FakeProvider(Reply(status=400)) as elsewhere:
        point_elsewhere(brake, elsewhere.url)
        command = ("claude", "--settings", '{"model": 5}', "-p", "Hello")
        process = brake.popen("session", "--", *command, env=CLAUDE.key)
        wait_until(lambda: provider.calls or elsewhere.requests, "a call")
        process.terminate()
        process.wait()
        assert elsewhere.requests == []


def test_codex_does_not_go_back_to_the_provider_of_a_conversation_from_outside(brake, provider):
    with FakeProvider() as elsewhere:
        own = f'name = "Mine", base_url = "{elsewhere.base_url("openai")}/v1", env_key = "OWN"'
        save(brake.home / ".codex/config.toml", f"model_providers.mine = {{ {own} }}\n{CODEX_CONFIG}")
        env = {"OWN": "made-up"}
        outside = [*CODEX.command(), "-c", "model_provider=mine"]
        subprocess.run(outside, env=brake.env | env, cwd=brake.cwd, input=b"", check=True)
        (thread,) = (call.headers["thread-id"] for call in elsewhere.calls)
        resumed = brake.run("session", "--", *CODEX.command("resume"), thread, "Go on.", env=env | CODEX.key)
        forked = brake.run("session", "--", *CODEX.command("fork"), thread, "Go on.", env=env | CODEX.key)
        assert len(elsewhere.calls) == 1
    assert "Cannot change this thread's model provider" in resumed.stderr
    assert b"Do the task." in provider.calls[-1].raw, forked.stderr
    assert summary(forked.stderr)["spentMicros"] == provider.bill_micros

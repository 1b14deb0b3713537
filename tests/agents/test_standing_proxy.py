"""Real agents with their own keys, pointed at `brake start` as docs/agents.md says, with no session."""

import subprocess

import pytest

from tests.support.agents import CODEX_CONFIG, GEMINI_SETTINGS, SIDE_CALLS, is_turn, save, turns
from tests.support.fake_provider import Gate, Reply
from tests.support.waiting import wait_until


@pytest.fixture
def start_agent(brake, agent):
    url = brake.start().url
    provider = f'name = "Brake", base_url = "{url}/openai/v1", env_key = "OPENAI_API_KEY"'
    config = f'model_provider = "brake"\nmodel_providers.brake = {{ {provider} }}\n'
    save(brake.home / ".codex/config.toml", CODEX_CONFIG + config)
    by_key = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    save(brake.home / ".gemini/settings.json", GEMINI_SETTINGS | by_key)
    save(
        brake.cwd / "opencode.json",
        {"provider": {"anthropic": {"options": {"baseURL": f"{url}/anthropic/v1"}}}},
    )
    env = brake.env | dict.fromkeys(agent.key, "the-users-own-key")
    env |= {"ANTHROPIC_BASE_URL": f"{url}/anthropic", "GOOGLE_GEMINI_BASE_URL": f"{url}/gemini"}
    started = []

    def start():
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        started.append(subprocess.Popen(agent.command(), env=env, cwd=brake.cwd, text=True, **streams))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def assert_stops(process, line):
    output = process.communicate(timeout=60)[0]
    assert process.returncode != 0, output
    assert line in output


def refusals(brake, reason):
    return sum(event.get("count", 1) for event in brake.json("kills")["events"] if event["reason"] == reason)


def test_stops_at_a_cut_stream_and_at_the_cap_without_retrying(brake, provider, agent, start_agent):
    provider.script = lambda call: Reply(text="A long answer", pause=Gate()) if is_turn(call) else Reply()
    process = start_agent()
    wait_until(lambda: any(call.usage.output for call in turns(provider)), "the stream to start", 60)
    wait_until(lambda: len(provider.calls) > SIDE_CALLS.get(agent.name, 0), "the side call")
    brake.ok("kill")
    assert_stops(process, "brake: STOP. The kill switch is on")
    assert [call.key for call in turns(provider)] == ["the-users-own-key"]
    assert refusals(brake, "killed") == 1  # The cut itself.

    brake.ok("resume")
    brake.ok("cap", "set", "--day", 0)
    assert_stops(start_agent(), "brake: STOP. Spend cap reached for org")
    assert 1 <= refusals(brake, "cap_exceeded") <= 1 + SIDE_CALLS.get(agent.name, 0)
    assert len(turns(provider)) == 1

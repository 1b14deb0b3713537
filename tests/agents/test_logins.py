"""Subscription logins keep working, and are counted at list price."""

import pytest

from tests.support.agents import CLAUDE, CODEX, CODEX_CONFIG, save, turns
from tests.support.harness import PROVIDER_KEYS
from tests.support.logins import log_in_to_chatgpt, log_in_to_claude
from tests.support.sessions import summary


@pytest.mark.parametrize("where", ["embedded", "server"])
@pytest.mark.parametrize(
    ("agent", "log_in", "upstream"),
    [(CLAUDE, log_in_to_claude, "anthropic"), (CODEX, log_in_to_chatgpt, "chatgpt")],
    ids=["claude", "codex"],
)
def test_a_subscriber_finishes_under_a_cap_and_stops_at_one(brake, provider, agent, log_in, upstream, where):
    env = {}
    if where == "server":
        server = brake.start(env=dict.fromkeys(PROVIDER_KEYS, ""))
        minter = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions")
        env = {"BRAKE_KEY": minter["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
    token = log_in(brake.home)
    # Codex waits for its account pages, which are no part of the model API.
    save(brake.home / ".codex/config.toml", f'chatgpt_base_url = "{provider.url}/account/"\n{CODEX_CONFIG}')
    provider.script = agent.runs("true")

    result = brake.run("session", "--", *agent.command(), env=env)
    assert "All finished" in result.stdout, result.stderr
    assert {(call.provider, call.key) for call in turns(provider)} == {(upstream, token)}
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros > 0

    provider.reset()
    result = brake.run("session", "--budget", 0, "--", *agent.command(), env=env)
    assert (result.returncode, summary(result.stderr)["refused"], turns(provider)) == (1, 1, [])
    assert (result.stdout + result.stderr).count("brake: STOP. Spend cap reached") >= 2  # Its line and ours.

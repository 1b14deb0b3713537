"""What an agent's own shell commands can do from inside a session."""

import shlex

from tests.support.agents import CLAUDE, CODEX, turns
from tests.support.fake_apis import API_KEYS, FakeApis
from tests.support.sessions import summary


def test_claudes_search_and_its_tokens_land_on_one_budget_on_a_server(brake, provider):
    provider.script = CLAUDE.runs("brake search tavily 'valkey lua scripting' > found.json")
    with FakeApis() as apis:
        server = apis.serve(brake).start(env=API_KEYS)
        minter = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions", "--day", 50)
        env = {"BRAKE_KEY": minter["token"], "BRAKE_URL": server.url, "BRAKE_API_URL": server.api_url}
        result = brake.run("session", "--agent", "claude", "--", *CLAUDE.command(), env=env)
    assert "All finished" in result.stdout, result.stderr
    assert f'"costMicros":{apis.bill_micros}' in (brake.cwd / "found.json").read_text()
    assert apis.bill_micros > 0
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros + apis.bill_micros


def test_an_agent_that_another_starts_spends_from_the_same_budget(brake, provider):
    outer, inner = CLAUDE.runs(shlex.join(CODEX.command()) + " < /dev/null"), CODEX.runs("true")
    provider.script = lambda call: outer(call) if call.provider == "anthropic" else inner(call)
    result = brake.run("session", "--", *CLAUDE.command(), env=CLAUDE.key | CODEX.key)
    assert [call.provider for call in turns(provider)] == ["anthropic", "openai", "openai", "anthropic"]
    assert summary(result.stderr)["spentMicros"] == provider.bill_micros

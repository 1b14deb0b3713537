"""The client, subagent and session that a call's headers name, and the limits on how many there can be."""

import asyncio
from types import SimpleNamespace

import pytest

from brake.agents.recognition import coding_agent_of, subagent_of
from brake.core.windows import SLOT
from brake.ledger.handle import Ledger
from brake.ledger.owners import OwnerInfo
from brake.ledger.stores.sqlite import SqliteStore
from brake.proxy import named
from tests.support.client import STANDARD, call

CODEX = {"user-agent": "codex_exec/0.1", "session-id": "s"}
OPENCODE = {"user-agent": "opencode/1.0", "x-opencode-session-id": "s"}


@pytest.mark.parametrize(
    ("headers", "labels"),
    [
        (
            {"user-agent": "claude-cli/2.1", "x-claude-code-agent-id": "<a>" * 99},
            ("claude", ("_a_" * 99)[:128]),
        ),
        ({"user-agent": "for-a-gateway", "x-claude-code-session-id": "s"}, ("claude", "")),
        (CODEX | {"thread-id": "s"}, ("codex", "")),
        (CODEX | {"thread-id": "t"}, ("codex", "t")),
        (OPENCODE, ("opencode", "")),
        (OPENCODE | {"x-parent-session-id": "p"}, ("opencode", "s")),
        ({"user-agent": "curl/8", "session-id": "s", "thread-id": "t"}, ("", "")),
    ],
)
def test_the_client_and_subagent(headers, labels):
    assert (coding_agent_of(headers), subagent_of(headers)) == labels


def test_a_flood_of_names_is_folded_but_never_one_that_the_ledger_knows(brake, provider, monkeypatch):
    provider.script = STANDARD
    assert call(brake.start().url, headers={"x-brake-session": "earlier"}).status == 200
    brake.ok("cap", "set", "sess:capped", "--total", 1)
    brake.ok("kill", "agent:killed")

    async def flood():
        ledger = Ledger(SqliteStore(brake.ledger_path), OwnerInfo())
        names, made_up = named.CallersNames(ledger), [f"n{number}" for number in range(1_100)]
        monkeypatch.setattr(named, "now_ms", lambda: 7 * SLOT)
        assert {names.subagent("", each) for each in made_up} == {*made_up[:256], "others"}
        assert {await names.session(None, each) for each in made_up} == {*made_up[:1000], "others.7"}
        assert {await names.agent(each) for each in made_up} == {*made_up[:1000], "others"}
        for kept in ("", "n0", "earlier", "capped"):
            assert await names.session(None, kept) == kept
        assert (await names.agent("killed"), names.subagent("", "")) == ("killed", "")
        assert await names.session(SimpleNamespace(id="key_a"), "new") == "new"
        monkeypatch.setattr(named, "now_ms", lambda: 8 * SLOT)
        assert await names.session(None, "new") == "new"
        await ledger.close()

    asyncio.run(flood())

"""Caps and kills by project, person, coding agent and model, through real servers."""

import shlex
from contextlib import closing

import pytest

from tests.support.client import OK, STANDARD_MICROS, bearer, call, in_parallel, model_call, post, standard
from tests.support.fake_provider import TEST_PRICE, Gate, Reply
from tests.support.harness import Brake

STOPPED = (402, "budget_exceeded")
OPUS, SONNET = "claude-opus-5-6", "claude-sonnet-5-6"
CLAUDE_CODE = {"User-Agent": "claude-cli/2.1.0 (external, cli)"}
ODD_PROJECT = "ann's {shop}/ünï 100%"


@pytest.fixture
def brake(tmp_path, provider):
    """Not the installation that this folder's other tests share."""
    with closing(Brake(tmp_path, provider)) as installation:
        yield installation


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_fifty_callers_in_two_processes_pass_no_kind_of_cap(request, brake, provider, store):
    if store == "postgres":
        postgres = request.getfixturevalue("postgres")
        url = postgres.url(postgres.new_database())
        brake.env |= {"BRAKE_DATABASE_URL": url, "BRAKE_MASTER_KEY": "made-up-master-key-of-the-fleet"}
    servers = [brake.start(), brake.start()]
    api, admin = (
        servers[0].api_url,
        bearer(brake.json("tokens", "create", "--name", "t", "--role", "admin")["token"]),
    )
    provider.script = Reply(exhaust=True, delay=0.01)

    def token(path, body, headers=admin):
        return post(api, path, body, headers).json["token"]

    def sessions(minter, **fields):
        asked = {"agentId": "cli", "budgetMicros": 10**7, "dayBudgetMicros": 10**8, **fields}
        return [token("/v1/sessions", asked, bearer(minter)) for _ in range(2)]

    anyone, ann = (
        token("/v1/keys", {"name": "k", "canMintSessions": True, **more}) for more in ({}, {"user": "ann"})
    )
    spellings = [{"model": OPUS}, {"shape": "openrouter", "model": "anthropic/claude-opus-5"}]
    ways_in = {
        f"project:{ODD_PROJECT}": [{"key": each} for each in sessions(anyone, project=ODD_PROJECT)],
        "user:ann": [{"key": each} for each in (ann, *sessions(ann))],
        "agent:claude": [{"key": each, "headers": CLAUDE_CODE} for each in (anyone, *sessions(anyone))],
        "model:claude-opus-*": [{"key": anyone, **each} for each in spellings],
    }
    for scope, ways in ways_in.items():
        before = provider.bill_micros
        assert call(servers[0].url, **ways[0]).outcome == OK
        remote = {"BRAKE_API_URL": api, "BRAKE_ADMIN_TOKEN": admin["Authorization"].split()[1]}
        brake.ok("cap", "set", scope, "--week", 0.4, env=remote)

        def caller(number, ways=ways):
            way, url = ways[number // 2 % len(ways)], servers[number % 2].url
            while (response := call(url, limit=(1000, 2000, 4096)[number % 3], **way)).status == 200:
                pass
            return response.outcome, response.json["scope"], response.json["period"]

        assert set(in_parallel(caller, range(50))) == {(STOPPED, scope, "week")}
        assert 350_000 <= provider.bill_micros - before <= 400_000
    assert brake.spent_micros() == provider.bill_micros
    brake.ok("verify")


def test_a_model_kill_cuts_its_calls_and_a_ladder_respects_each_rung(brake, provider):
    brake.configure(
        budget={"enabled": True, "dailyUsd": 1}, downgrade={"enabled": True, "thresholdPercent": 1}
    )
    brake.configure(
        prices=brake.settings["prices"] | {f"anthropic/{each}": TEST_PRICE for each in (OPUS, SONNET)}
    )
    server, gate = brake.start(), Gate()
    provider.script = standard(pause=gate)
    opus, other = (model_call(server.url, stream=True, **model).open() for model in ({"model": OPUS}, {}))
    for stream in (opus, other):
        stream.read_until("content_block_delta")
    lift = brake.ok("kill", "model:claude-opus-*").partition("Lift it with: ")[2]
    assert "kill switch is on for model:claude-opus-*" in opus.text
    gate.open()
    assert "message_stop" in other.text
    assert call(server.url, model=OPUS).json["type"] == "kill_switch_active"
    assert lift.strip() == "brake resume 'model:claude-opus-*'"
    brake.ok(*shlex.split(lift)[1:])

    provider.script = standard()
    said = brake.run("cap", "set", "model:claude-sonet-*", "--week", 1)
    assert "To remove one: brake cap set 'model:claude-sonet-*' --week none" in said.stdout
    assert "No call has come under model:claude-sonet-* yet" in said.stderr

    def ran():
        outcome = call(server.url, model=OPUS).outcome
        return provider.calls[-1].model if outcome == OK else outcome[1]

    brake.ok("cap", "set", "model:claude-sonnet-*", "--day", 0.02)
    assert [ran(), ran()] == [SONNET, OPUS]
    brake.ok("cap", "set", "model:claude-opus-*", "--day", 0.02)
    assert ran() == "budget_exceeded"
    brake.ok("raise", "model:claude-sonnet-*", "--by", 1)
    assert ran() == SONNET
    brake.ok("kill", "model:claude-sonnet-*")
    brake.ok("raise", "model:claude-opus-*", "--by", 1)
    assert ran() == OPUS
    (sonnet,) = brake.json("status", "--scope", "model:claude-sonnet-*")["scopes"]
    assert sonnet["spent"] == 2 * STANDARD_MICROS

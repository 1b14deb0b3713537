"""A kill refuses the very next call in every process, and cuts the calls that are under way."""

import signal

import pytest

from tests.support.accounts import Account
from tests.support.client import MAIN_SHAPES, OK, call, finish, get, model_call, standard
from tests.support.fake_provider import Gate
from tests.support.waiting import wait_until

KILLED = (503, "kill_switch_active")


def test_a_kill_needs_no_server_and_survives_a_crash(brake, provider):
    brake.ok("kill", "--reason", "going home")
    server = brake.start()
    assert call(server.url).outcome == KILLED
    server.stop(signal.SIGKILL)
    server = brake.start()
    refusal = call(server.url)
    assert (refusal.outcome, refusal.json["target"]) == (KILLED, "org")
    assert refusal.json["message"].startswith("brake: STOP.")
    assert (refusal.headers["x-should-retry"], refusal.headers["Retry-After"]) == ("false", None)
    assert get(server.url, "/control/status").json["killSwitch"]["reason"] == "going home"
    assert brake.json("status")["killed"] == ["org"]
    assert provider.calls == []


def test_the_very_next_call_is_refused_in_every_process(brake, provider):
    first, second = brake.start(), brake.start()
    account = Account.create(brake, second)
    assert [call(first.url).outcome, account.call().outcome] == [OK, OK]
    brake.ok("kill")
    assert [call(first.url).outcome, account.call().outcome] == [KILLED, (403, "killed")]
    assert call(first.url, "gemini").outcome == (403, "killed")
    assert len(provider.calls) == 2
    brake.ok("unkill")
    assert [call(first.url).outcome, account.call().outcome] == [OK, OK]


def test_a_kill_of_one_scope_stops_that_scope_alone(brake, provider):
    server = brake.start()
    by_key, by_agent = Account.create(brake, server), Account.create(brake, server)
    callers = {
        by_key.scope: by_key.call,
        f"agent:{by_agent.agent}": by_agent.call,
        "sess:one": lambda: call(server.url, headers={"X-Claude-Code-Session-Id": "one"}),
        "prov:openai": lambda: call(server.url, "chat"),
    }
    stopped = []
    for target in callers:
        brake.ok("kill", target)
        stopped.append(target)
        assert [name for name, caller in callers.items() if caller().status != 200] == stopped
    assert call(server.url).outcome == OK
    brake.ok("resume", "sess:one")
    assert [name for name, caller in callers.items() if caller().status == 200] == ["sess:one"]


@pytest.mark.parametrize("target", ["everything", "key:", "key:key_missing"])
def test_a_kill_that_would_stop_nothing_is_an_error(brake, target):
    result = brake.run("kill", target)
    assert result.returncode in (1, 2)
    assert target.partition(":")[2] in result.stderr


def test_a_kill_cuts_running_streams_with_the_ending_that_stops_each_agent(brake, provider):
    server = brake.start()
    provider.script = standard(text="<one>".rjust(2000) + "<two>".rjust(2000), pause=Gate())
    streams = {shape: model_call(server.url, shape, stream=True).open() for shape in MAIN_SHAPES}
    codex = model_call(server.url, "responses", stream=True).with_headers({"originator": "codex_exec"})
    streams["codex"] = codex.open()
    for response in streams.values():
        response.read_until("<one>")
    brake.ok("kill")
    endings = {name: response.text.partition("<one>")[2] for name, response in streams.items()}
    assert all("brake: STOP." in ending for ending in endings.values()), endings
    assert not any(response.broken for response in streams.values())
    assert endings["messages"].index("content_block_stop") < endings["messages"].index("billing_error")
    assert "response.failed" in endings["codex"]
    assert "invalid_prompt" in endings["codex"]
    assert "data:" not in endings["gemini"]
    wait_until(lambda: provider.active_streams == 0, "the upstream streams to close")
    wait_until(lambda: [row["estimated"] for row in brake.calls()] == [True] * 5, "five estimates")
    assert brake.spent_micros() >= provider.bill_micros


def test_a_kill_cuts_unstreamed_and_waiting_calls_and_spares_other_scopes(brake, provider):
    server = brake.start()
    account, bystander = Account.create(brake, server, "0.02"), Account.create(brake, server)
    gate = Gate()
    provider.script = standard(gate=gate)
    running, spared = account.request().begin(), bystander.request().begin()
    wait_until(lambda: len(provider.calls) == 2)
    waiting = account.request().begin()
    brake.ok("kill", account.scope)
    assert [finish(running).outcome, finish(waiting).outcome] == [(403, "killed")] * 2
    assert len(provider.calls) == 2
    gate.open()
    assert finish(spared).outcome == OK
    assert account.spent() > 0


def test_a_kill_of_a_name_that_has_made_no_call_warns(brake):
    call(brake.start().url)
    assert brake.run("kill", "prov:anthropic").stderr == ""
    assert "Check its spelling" in brake.run("kill", "prov:antropic").stderr


def test_a_kill_of_everything_needs_no_token_on_a_local_server(brake):
    brake.ok("kill", env={"BRAKE_API_URL": brake.start().api_url})
    assert brake.json("status")["killed"] == ["org"]

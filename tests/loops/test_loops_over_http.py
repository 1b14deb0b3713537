"""The loop breaker as callers meet it."""

import json

import pytest

from tests.support.accounts import Account
from tests.support.client import MAIN_SHAPES, OK, call, standard

LOOP = (429, "loop_detected")


@pytest.fixture
def account(brake):
    brake.ok("org", "set", "--identical", 6)
    return Account.create(brake, brake.start())


def conversation(shape, task, steps):
    """The fields of a request that has made these tool calls and got these results."""
    turns = []
    for number, (command, result) in enumerate(steps):
        call_id, arguments = f"call_{number}", {"command": command}
        function = {"name": "sh", "arguments": json.dumps(arguments)}
        use = {"type": "tool_use", "id": call_id, "name": "sh", "input": arguments}
        answer = {"type": "tool_result", "tool_use_id": call_id, "content": result}
        reply = {"id": call_id, "name": "sh", "response": {"output": result}}
        turns += {
            "messages": [{"role": "assistant", "content": [use]}, {"role": "user", "content": [answer]}],
            "chat": [
                {
                    "role": "assistant",
                    "tool_calls": [{"id": call_id, "type": "function", "function": function}],
                },
                {"role": "tool", "tool_call_id": call_id, "content": result},
            ],
            "responses": [
                {"type": "function_call", "call_id": call_id, **function},
                {"type": "function_call_output", "call_id": call_id, "output": result},
            ],
            "gemini": [
                {
                    "role": "model",
                    "parts": [{"functionCall": {"id": call_id, "name": "sh", "args": arguments}}],
                },
                {"role": "user", "parts": [{"functionResponse": reply}]},
            ],
        }[shape]
    if shape == "gemini":
        return {"contents": [{"role": "user", "parts": [{"text": task}]}, *turns]}
    return {"input" if shape == "responses" else "messages": [{"role": "user", "content": task}, *turns]}


def work(account, shape, steps, task="Fix it"):
    turns = range(1, len(steps) + 1)
    return [account.call(shape, **conversation(shape, task, steps[:turn])).outcome for turn in turns]


def test_identical_requests_pause_the_key_until_it_is_resumed(brake, account, provider):
    assert [account.call(prompt="same").outcome for _ in range(7)] == [OK] * 6 + [LOOP]
    paused = account.call("chat")
    assert paused.json["message"].startswith("brake: STOP.")
    assert (paused.headers["x-should-retry"], paused.headers["Retry-After"]) == ("false", None)
    assert [pause["keyId"] for pause in brake.json("status")["paused"]] == [account.id]
    assert {event["reason"] for event in brake.json("kills")["events"]} == {"runaway_loop"}
    brake.ok("resume", account.scope)
    assert account.call(prompt="same").outcome == OK
    assert len(provider.calls) == 7


def test_retrying_a_providers_error_is_no_loop(account, provider):
    provider.script = standard(status=529, text="Overloaded")
    assert {account.call(prompt="same").status for _ in range(10)} == {529}
    provider.script = standard(error_first=True)
    assert {account.call(prompt="same", stream=True).status for _ in range(10)} == {200}


def test_a_keyless_caller_is_paused_by_its_session_id(account):
    def send(session):
        return call(account.server.url, prompt="same", headers={"X-Claude-Code-Session-Id": session}).outcome

    assert [send("one") for _ in range(7)] == [OK] * 6 + [LOOP]
    assert send("two") == OK


def test_a_stuck_agent_is_stopped_in_every_shape(brake, account):
    for shape in MAIN_SHAPES:
        for cycle in (1, 2, 3):
            steps = [("ls", "start")] + [(f"make {turn % cycle}", "failed") for turn in range(6)]
            assert work(account, shape, steps) == [OK] * 6 + [LOOP], (shape, cycle)
            brake.ok("resume", account.scope)


def test_changing_results_and_parallel_subagents_are_not_stuck(account):
    for shape in MAIN_SHAPES:
        assert set(work(account, shape, [("status", f"{turn}% done") for turn in range(9)])) == {OK}
        for subagent in range(4):
            assert set(work(account, shape, [("ls", "a b")] * 4, f"Part {subagent}")) == {OK}

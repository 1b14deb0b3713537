"""An agent that waits with its own tools is not in a loop. One that repeats anything else still is."""

import json
import re

import pytest

from brake.agents import recognition
from brake.formats.base import ToolStep
from brake.policy.loop_detection import streak
from tests.support.agents import CODEX, is_turn, turns
from tests.support.fake_provider import Reply, ToolCall
from tests.support.sessions import summary

CLIENTS = {"codex": "codex_exec/1", "claude": "claude-cli/2", "gemini": "GeminiCLI/0", "sdk": "OpenAI/Python"}
POLL = "text((await tools.write_stdin({session_id: 7, chars: ''})).output)"


def is_waiting(client, step):
    return recognition.is_waiting({"user-agent": CLIENTS[client]}, step)


@pytest.mark.parametrize(
    ("client", "tool", "arguments", "result", "waits"),
    [
        ("codex", "write_stdin", '{"session_id":7,"chars":""}', "Process running with session ID 7", True),
        ("codex", "write_stdin", '{"session_id":7}', "", True),
        ("codex", "write_stdin", '{"session_id":7,"chars":"y\\n"}', "", False),
        ("codex", "write_stdin", '{"session_id":7}', "write_stdin failed: Unknown process id 7", False),
        ("codex", "exec", POLL, "Script completed", True),
        ("codex", "exec", POLL.replace("''", "'' + 'y'"), "", False),
        ("codex", "exec", POLL.replace(": ''", ""), "", False),
        ("codex", "exec", f"{POLL}; await tools.exec_command({{cmd: 'make'}})", "", False),
        ("codex", "exec", "text(1)", "", False),
        ("codex", "wait_agent", "{}", "Wait timed out.", True),
        ("claude", "TaskOutput", '{"task_id":"a"}', "<status>running</status>", True),
        ("claude", "TaskOutput", "{}", "<tool_use_error>No such tool available</tool_use_error>", False),
        ("claude", "Bash", '{"command":"sleep 1"}', "", False),
        ("gemini", "read_background_output", '{"pid":7}', '{"output":"Log is empty."}', True),
        ("gemini", "read_background_output", '{"pid":7}', '{"error":"History lookup failed"}', False),
        ("sdk", "wait", "{}", "", False),
    ],
)
def test_what_counts_as_waiting(client, tool, arguments, result, waits):
    assert is_waiting(client, ToolStep(tool, arguments, str, result)) == waits


def test_waits_do_not_hide_a_loop_around_them():
    class Conversation:
        def tool_steps(self):
            for cell in range(10):
                yield ToolStep("wait", json.dumps({"cell_id": cell}), str, "")
                yield ToolStep("exec", "make", str, "failed")

        def conversation(self):
            return 1

    found = streak(Conversation(), lambda step: is_waiting("codex", step))
    assert (found.steps, found.cycle) == (10, 1)


def test_codex_may_wait_for_a_running_script_but_not_for_one_that_is_gone(brake, provider):
    waits = 8

    def script(call):
        if not is_turn(call):
            return Reply()
        if not call.tool_results:
            quiet = '// @exec: {"yield_time_ms": 10}\nawait new Promise(done => setTimeout(done, 600000))'
            return Reply(tools=[ToolCall("exec", quiet)])
        running = re.search(r"with cell ID (\w+)", json.dumps(call.body["input"][-1]))
        name = running[1] if call.tool_results <= waits else "999"
        return Reply(tools=[ToolCall("wait", {"cell_id": name, "yield_time_ms": 10})])

    provider.script = script
    result = brake.run("session", "--identical", 4, "--", *CODEX.command(), env=CODEX.key)
    assert summary(result.stderr)["stoppedBy"] == "loop_detected", result.stderr
    assert len(turns(provider)) == 1 + waits + 4

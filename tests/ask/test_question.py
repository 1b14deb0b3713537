"""`--on-cap ask` in a real terminal, with made-up commands. Each call costs $0.01503."""

import os
import re
import select
import signal
import sys
import termios
import time
from pathlib import Path

import psutil
import pytest

from brake.session.pause.calls import DECLINED_SECONDS
from tests.support.client import STANDARD
from tests.support.harness import PROVIDER_KEYS
from tests.support.needs import require
from tests.support.pausing import Run, is_alive
from tests.support.sessions import Terminal, caller, script
from tests.support.waiting import wait_until

AGENT = (sys.executable, Path(__file__).with_name("made_up_agent.py"))
ASK = ("session", "--on-cap", "ask")
PROMPT = "n to stop:"
MODES = "#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{scroll_region_upper}-#{scroll_region_lower}"


@pytest.fixture
def terminal(brake, provider):
    provider.script = STANDARD
    with Terminal(brake, PROVIDER_KEYS) as terminal:
        yield terminal


def calls(brake, number):
    return script(brake.cwd / "calls", f"#!{sys.executable}\n{caller(number)[2]}"), number


def answer(terminal, text):
    terminal.wait_until(lambda screen: screen.rstrip(" _\n").endswith(PROMPT), "the question")
    terminal.type(text)
    terminal.press("Enter")


def state(terminal, more=""):
    return terminal.tmux("display", "-p", MODES + more).strip()


def scope(brake):
    return next(each["scope"] for each in brake.json("cap", "list")["items"] if "sess_" in each["scope"])


def descendants(terminal):
    return psutil.Process(int(terminal.tmux("display", "-p", "#{pane_pid}"))).children(recursive=True)


@pytest.mark.parametrize("screen", ["main", "alternate"])
def test_an_agent_gets_its_screen_and_modes_back_after_each_way_out(brake, provider, terminal, screen):
    flags = ["--isolate"] if screen == "alternate" and require("bwrap", "install bubblewrap") else []
    terminal.run("brake", *ASK, *flags, "--budget", 0, "--", *AGENT, screen)
    terminal.wait_for("calls=[]")
    before, modes = terminal.screen(), state(terminal, " #{cursor_x},#{cursor_y}")

    def wait_for_agent(statuses):
        expected = before.replace("calls=[]", f"calls={statuses}").split()
        terminal.wait_until(lambda now: now.split() == expected, f"the agent's screen, with {statuses}")
        wait_until(lambda: state(terminal, " #{cursor_x},#{cursor_y}") == modes, "the agent's modes")

    terminal.press("c")
    terminal.wait_for("paused at the $0.00 cap on this session")
    answer(terminal, "2,50")
    terminal.wait_for("is ambiguous")
    answer(terminal, "\x1b[<0;9;9M$0.0\x1b[I\x1b]l9\x0719\x7f6")  # Among reports, with a correction.
    wait_for_agent([200])

    terminal.press("c")
    terminal.wait_for("paused at the $0.016 cap on this session. Spent $0.0150")
    terminal.wait_for(PROMPT)
    if screen == "main":
        brake.ok("raise", scope(brake), "--by", "0.015")
    else:
        answer(terminal, "0.015")
    wait_for_agent([200, 200])

    terminal.press("c")
    terminal.wait_for(PROMPT)
    terminal.press("C-c" if screen == "main" else "C-d")
    wait_for_agent([200, 200, 402])

    time.sleep(DECLINED_SECONDS)  # So that the next call is a new turn.
    terminal.press("c")
    terminal.wait_for(PROMPT)
    brake.ok("kill")
    terminal.wait_for('"exitCode":3')
    assert state(terminal) == "0 1 0 0-49"
    assert brake.spent_micros() == provider.bill_micros == 30_060


def test_a_script_is_asked_below_its_output_cap_by_cap_and_a_no_ends_it(brake, provider, terminal):
    require("bwrap", "install bubblewrap")
    caps = ("--budget", "0.016", "--day-budget", "0.02")
    terminal.run("brake", *ASK, "--isolate", *caps, "--", "sh", "-c", f"{calls(brake, 3)[0]} 3; sleep 600")
    terminal.press("y", "Enter", "9", "Enter")  # Typed ahead. Nothing reads them before the question.
    answer(terminal, "")
    terminal.wait_for("an amount such as 2.50")
    answer(terminal, "0.015")
    terminal.wait_for("Added $0.015.")
    terminal.wait_for("brake: paused at", 2)
    answer(terminal, "0.015")
    terminal.wait_for("brake: paused at", 3)
    answer(terminal, "n")
    terminal.wait_for('"exitCode":3')
    for cap in ("$0.016 cap on this session", "$0.02 daily cap on agent cli"):
        assert f"paused at the {cap}." in terminal.screen()
    assert brake.spent_micros() == provider.bill_micros == 30_060


def test_a_background_job_asks_after_fg_and_takes_no_answer_while_its_command_runs(brake, provider, terminal):
    terminal.type(f"brake {' '.join(ASK)} --budget 0 -- {calls(brake, 1)[0]} 1 &\n")
    terminal.wait_for("brake: paused.")
    assert PROMPT not in terminal.screen()
    terminal.run("fg")
    terminal.wait_for("brake: paused at")
    answer(terminal, "?")
    terminal.wait_for(PROMPT, 2)
    command = next(each for each in descendants(terminal) if each.status() == psutil.STATUS_STOPPED)
    switches = command.num_ctx_switches()
    command.send_signal(signal.SIGCONT)
    wait_until(lambda: command.num_ctx_switches() != switches, "the command to run")
    answer(terminal, "y")
    terminal.wait_for("not taken as your answer")
    terminal.wait_for(PROMPT, 3)
    terminal.press("C-c")
    terminal.wait_for('"exitCode":130')
    assert provider.calls == []


def test_on_a_server_only_an_admin_is_offered_a_raise(brake, provider, terminal):
    server = brake.start()
    minter = brake.json("keys", "create", "--name", "minter", "--can-mint-sessions")
    on_server = ("env", f"BRAKE_URL={server.url}", f"BRAKE_API_URL={server.api_url}")
    rest = ("--budget", 0, "--", *calls(brake, 1))
    terminal.run(*on_server, f"BRAKE_KEY={minter['token']}", "brake", *ASK, *rest)
    answer(terminal, "5")
    terminal.wait_for("Nothing can be added from here")
    assert "It waits for a raise of its $0.00 budget." in terminal.screen()
    assert "Add $" not in terminal.screen()
    answer(terminal, "n")
    terminal.wait_for('"exitCode":3')
    assert provider.calls == []

    token = f"BRAKE_ADMIN_TOKEN={brake.json('init')['adminToken']}"
    terminal.run(*on_server, token, "brake", *ASK, "--parent-key", minter["id"], *rest)
    terminal.wait_for("Add $5.00")
    answer(terminal, "y")
    terminal.wait_for('"exitCode":0')
    assert brake.spent_micros() == provider.bill_micros == 15_030


def test_closing_the_terminal_at_the_question_ends_the_run(brake, terminal):
    terminal.run("brake", *ASK, "--budget", 0, "--", *AGENT)
    terminal.wait_for("calls=[]")
    terminal.press("c")
    terminal.wait_for(PROMPT)
    started = descendants(terminal)
    terminal.tmux("new-window", "sh", ";", "kill-window", "-t", "0")
    wait_until(lambda: not any(map(is_alive, started)), "Brake and the command to end")


def test_a_child_session_is_offered_no_raise(brake, provider, terminal):
    terminal.run("brake", "session", "--", "brake", *ASK, "--budget", 0, "--", *calls(brake, 1))
    answer(terminal, "y")
    terminal.wait_for("Nothing can be added from here")
    answer(terminal, "n")
    terminal.wait_for('"exitCode":3', 2)
    assert provider.calls == []


def test_with_no_terminal_it_waits_and_reads_no_answer(brake, provider):
    provider.script = STANDARD
    with script(brake.root / "answers", "y\n" * 9).open() as answers:
        options = {"env": PROVIDER_KEYS, "stdin": answers, "start_new_session": True}
        with Run(brake, *ASK[1:], "--budget", 0, "--", *caller(1), **options) as run:
            run.wait_for_pause()
            run.raise_by(1)
            assert run.finish()["budget"] == "$1.00"


@pytest.mark.parametrize("replies", [True, False], ids=["tells its screen", "answers nothing"])
def test_terminals_other_than_tmux_have_no_mode_changed(brake, provider, replies):
    provider.script = STANDARD
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    queries = {b"\x1b[?1049$p": b"\x1b[?1049;1$y", b"\x1b[6n": b"y\r\x1b[5;7R"}  # With keys on their way.

    def read_until(text):
        seen = bytearray()

        def has_come():
            chunk = os.read(ours, 65536) if select.select([ours], [], [], 0)[0] else b""
            os.write(ours, b"".join(reply for query, reply in queries.items() if replies and query in chunk))
            seen.extend(chunk)
            return text in seen

        wait_until(has_come, repr(text))
        return bytes(seen)

    def take_terminal():
        os.login_tty(theirs)

    command = ("--budget", 0, "--", *AGENT, "alternate" if replies else "main")
    options = {
        "env": PROVIDER_KEYS | {"TERM": "xterm"},
        "preexec_fn": take_terminal,
        "start_new_session": False,
    }
    process = brake.popen(*ASK, *command, **options)
    try:
        read_until(b"calls=[]")
        os.write(ours, b"c")
        written = read_until(PROMPT.encode())
        os.write(ours, b"\x1b[49u\x1b[13u")
        written += read_until(b"calls=[200] strays=b'' raw=True")
    finally:
        process.terminate()
        process.wait()
        os.close(ours)
        os.close(theirs)
    switched = [] if replies else [b"?1049h", b"?1049l"]
    assert re.findall(rb"\x1b\[([?<>=\d;]*[hlru])", written) == [b"?2026l", *switched]
    assert b"Added $1.00." in written


def test_a_plain_command_asks_on_a_terminal_unless_the_settings_say_otherwise(brake, terminal):
    script(brake.root / "bin/claude", f"#!/bin/sh\nexec {calls(brake, 1)[0]} 1\n")
    brake.configure(session={"budgetUsd": 0})
    brake.ok("enable", "claude")
    terminal.type(f"PATH={brake.home}/.local/share/brake/enabled/bin:{brake.root}/bin:$PATH\n")
    terminal.type("claude | cat; claude </dev/null; claude\n")
    terminal.wait_for(PROMPT)
    assert terminal.screen().count('"exitCode":0') == terminal.screen().splitlines().count("402") == 2
    answer(terminal, "n")
    terminal.wait_for('"exitCode":3')
    brake.configure(session={"budgetUsd": 0, "onCap": "refuse"})
    terminal.run("claude")
    terminal.wait_for('"exitCode":0', 3)

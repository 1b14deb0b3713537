"""A terminal that closes, and Ctrl-Z."""

import os
import pty
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from brake.ledger.stores.sqlite import SqliteStore
from tests.standing.test_lifecycle import accepts_connections
from tests.support.client import OK, STANDARD_MICROS, bearer, call, finish, model_call, post, standard
from tests.support.fake_provider import Gate
from tests.support.waiting import wait_until

COMMANDS = [("start", "--port", 0, "--api-port", 0), ("dashboard", "--no-browser")]


def in_a_terminal(brake, command):
    """The process, the terminal's own end, and the proxy's URL."""
    terminal, its_end = pty.openpty()
    process = brake.popen(*command, stdout=its_end, stderr=its_end, process_group=0)
    os.close(its_end)
    screen = ""
    while "OPENAI_BASE_URL" not in screen and "#ticket=" not in screen:
        screen += os.read(terminal, 4096).decode()
    url = next(word for word in screen.split() if word.startswith("http://"))
    return process, terminal, url


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_closed_terminal_lets_running_calls_finish(brake, provider, command):
    gate = Gate()
    provider.script = standard(pause=gate)
    process, terminal, url = in_a_terminal(brake, command)
    running = [model_call(url, stream=True).begin() for _ in range(5)]
    wait_until(lambda: len(provider.calls) == 5)
    os.close(terminal)
    process.send_signal(signal.SIGHUP)
    wait_until(lambda: not accepts_connections(url), "the server to stop listening")
    process.send_signal(signal.SIGHUP)  # The shell sends one too.
    gate.open()
    assert all("end_turn" in finish(connection).text for connection in running)
    assert process.wait(30) == 0
    assert [(row["costMicros"], row["estimated"]) for row in brake.calls()] == [(STANDARD_MICROS, False)] * 5


def test_under_nohup_a_hang_up_changes_nothing(brake):
    argv = brake.argv
    brake.argv = lambda *args: ["nohup", *argv(*args)]
    server = brake.start()
    server.process.send_signal(signal.SIGHUP)
    assert [call(server.url).outcome for _ in range(3)] == [OK] * 3
    assert server.stop() == 0


def test_ctrl_z_never_leaves_the_ledger_locked(brake):
    admin = bearer(brake.json("init")["adminToken"])
    server, done = brake.start(process_group=0), threading.Event()
    answers = []

    def keep_busy(request):
        while not done.is_set():
            answers.append(request().status)

    # A call writes on the event loop, and an admin operation in a thread.
    requests = [lambda: call(server.url)] + [lambda: post(server.api_url, "/v1/tickets", None, admin)] * 3
    with ThreadPoolExecutor(len(requests)) as pool, closing(SqliteStore(brake.ledger_path)) as store:
        busy = [pool.submit(keep_busy, request) for request in requests]
        try:
            for _ in range(60):
                wait_until(lambda before=len(answers): len(answers) > before + 4, "the server to go on")  # noqa: B008
                server.process.send_signal(signal.SIGTSTP)
                assert os.WSTOPSIG(os.waitpid(server.process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
                with store.write(wait=False):
                    server.process.send_signal(signal.SIGCONT)
        finally:
            done.set()
            server.process.send_signal(signal.SIGCONT)
    assert [each.result() for each in busy] == [None] * len(requests)
    assert {200, 201} <= set(answers) <= {200, 201, 429}

"""What calls that wait for held money cost another caller, who shares only roomy caps with them."""

import select
import threading
import uuid
from contextlib import ExitStack, contextmanager

from bench import bodies
from bench.load import measure
from bench.rig import ROOMY, run_brake, table
from tests.support.client import Request, bearer, post

WAITERS = 500
MINTS_A_SECOND = 5
ONE_CALL_MICROS = 30_000
"""A cap with room for one of the calls, and not for two."""


def _minter(relay):
    """A function that starts a session, and returns its key."""
    key = run_brake(relay.env, "keys", "create", "--name", "minter", "--can-mint-sessions", "--day", ROOMY)

    def mint():
        url, asked = f"http://127.0.0.1:{relay.api_port}", {"budgetMicros": ONE_CALL_MICROS}
        return post(url, "/v1/sessions", asked, bearer(key["token"])).json["token"]

    return mint


def _endless_call(relay, token):
    body = bodies.small(stream=True, hold=True).replace(bodies.SERIAL, uuid.uuid4().hex)
    return Request(relay.url, "/v1/messages", body.encode(), relay.headers | {"x-api-key": token})


@contextmanager
def _crowd(relay, mint, caps, waiters):
    """One call holds the money of each cap, and the waiters are spread over them."""
    with ExitStack() as stack:
        tokens, waiting = [mint() for _ in range(caps)], select.poll()
        for token in tokens:
            holder = _endless_call(relay, token).open()
            stack.callback(holder.hang_up)
            assert holder.status == 200, holder
        for number in range(waiters):
            connection = _endless_call(relay, tokens[number % caps]).begin()
            stack.callback(connection.close)
            waiting.register(connection.sock, select.POLLIN)
        yield
        assert not waiting.poll(0), "A call stopped waiting."


@contextmanager
def _minting(mints):
    def keep_minting():
        while not done.wait(1 / MINTS_A_SECOND):
            for mint in mints:
                mint()

    done, thread = threading.Event(), threading.Thread(target=keep_minting)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def waiters(rig):
    relays = {count: rig.brake(rig.brake_home(f"waiting-{count}")) for count in (0, WAITERS)}
    mints = {count: _minter(relay) for count, relay in relays.items()}

    def row(caps):
        with ExitStack() as stack:
            for count, relay in relays.items():
                stack.enter_context(_crowd(relay, mints[count], caps, count))
            with _minting(mints.values()):
                found = measure(rig, relays, bodies.small(), connections=1)
        alone, crowded = found[0].cpu_us, found[WAITERS].cpu_us
        return caps, f"{alone:,.0f}", f"{crowded:,.0f}", f"{crowded / alone:.2f}", 1.5

    headings = ("Caps waited on", "With none waiting, µs", f"With {WAITERS} waiting, µs", "Ratio", "Target")
    title = f"Another caller's CPU for a call, while {MINTS_A_SECOND} sessions start each second"
    table(title, headings, (row(caps) for caps in (1, WAITERS // 2)))

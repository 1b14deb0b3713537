"""Kills and leases wait for no other work."""

import select
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import pytest

from brake.ledger.stores.postgres import PostgresStore
from tests.support.client import Request, bearer, call, get, post
from tests.support.receiver import Receiver
from tests.support.sessions import script
from tests.support.waiting import wait_until

JAMMED = 40  # More than Python's default pool has threads, on any machine.

# Loaded into the server, to stand for a ledger so large that a status takes for ever.
ENDLESS_STATUS = """
import threading
from brake.admin.status import status

usual = status.function
status.function = lambda context, query: threading.Event().wait() if query.scope else usual(context, query)
"""


@pytest.fixture
def jam(brake):
    """Starts a server, and leaves it with test alerts and reads that never end."""
    with ExitStack() as stack:
        hanging = stack.enter_context(Receiver())
        hanging.answering.clear()

        def start():
            admin = bearer(brake.json("init")["adminToken"])
            site = script(brake.root / "site/sitecustomize.py", ENDLESS_STATUS).parent
            server = brake.start(env={"PYTHONPATH": str(site)})
            hook = post(server.api_url, "/v1/webhooks", {"url": hanging.url, "events": ["threshold"]}, admin)
            slow = [
                Request(server.api_url, f"/v1/webhooks/{hook.json['id']}/test", None, admin),
                Request(server.api_url, "/v1/status?scope=org", None, admin, "GET"),
            ]
            waiting = [stack.enter_context(closing(each.begin())).sock for each in slow * JAMMED]
            wait_until(lambda: len(hanging.posts) >= 4, "the test alerts to hang")
            return server, admin, lambda: not select.select(waiting, [], [], 0)[0]

        yield start


def test_every_way_to_kill_is_answered_while_other_requests_hang(brake, receiver, jam):
    brake.configure(alerts={"urls": [receiver.url]})
    brake.ok("org", "set", "--identical", 2)
    key = brake.json("keys", "create", "--name", "looping")
    server, admin, still_jammed = jam()
    for _ in range(3):
        call(server.url, key=key["token"], prompt="again")
    link = urlsplit(receiver.wait_for("loop").action("Kill key")["url"]).path

    replies = [
        get(server.api_url, link),
        post(server.api_url, link),
        post(server.api_url, "/v1/kill", {"target": "agent:a"}, admin),
        get(server.api_url, "/", admin),
        get(server.api_url, "/dashboard/live.js"),
        post(server.api_url, "/dashboard/kill", b"target=agent:b", admin),
        post(server.url, "/control/kill", {"all": True}),
    ]
    assert [reply.status for reply in replies] == [200] * len(replies)
    assert still_jammed()
    assert brake.json("status")["killed"] == ["agent:a", "agent:b", f"key:{key['id']}", "org"]


def test_a_lease_is_renewed_while_requests_hang(brake, postgres, jam):
    url = brake.env["BRAKE_DATABASE_URL"] = postgres.url(postgres.new_database())
    brake.env["BRAKE_MASTER_KEY"] = "a made-up master key"
    _, _, still_jammed = jam()
    with closing(PostgresStore(url)) as store:

        def renewed_at():
            with store.read() as tx:
                return tx.rows("SELECT seen_at FROM owners")[0][0]

        before = renewed_at()
        wait_until(lambda: renewed_at() > before + 500, "two renewals")
    assert still_jammed()

"""Routing, leases and retries, on a real ledger with a clock that the test moves."""

import pytest

from brake.admin.alerted import subject_of
from brake.alerts import destinations
from brake.alerts.destinations import Destination
from brake.alerts.sender import AlertSender
from brake.core.scopes import ALL_TRAFFIC
from brake.core.windows import DAY, HOUR, SECOND
from brake.ledger import notices, upkeep
from brake.ledger.owners import OwnerInfo
from brake.ledger.queries import outbox
from brake.ledger.stores.sqlite import SqliteStore
from brake.policy.settings.model import Settings
from tests.support.client import in_parallel
from tests.support.receiver import Receiver


class Ledger:
    def __init__(self, path):
        self.now = 1_800_000_000_000
        self.store = SqliteStore(path, lambda: self.now)

    def post(self, owner=""):
        with self.store.write() as tx:
            notices.post(tx, notices.kill(ALL_TRAFFIC, "", "a test"), owner)

    def alert_sender(self, *urls, owner="", api_url=""):
        if owner:
            with self.store.write() as tx:
                upkeep.register(tx, owner, OwnerInfo(api_url))
        return AlertSender(self.store, lambda: Settings(alert_urls=urls), subject_of, owner, api_url)


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("BRAKE_HOME", str(tmp_path))
    made = Ledger(tmp_path / "ledger.db")
    yield made
    made.store.close()


def test_retries_double_from_ten_seconds_to_an_hour_and_end_after_a_day(ledger, receiver):
    receiver.status = 500
    sender = ledger.alert_sender(receiver.url)
    ledger.post()
    sender.flush(30)
    for tries, seconds in enumerate([10, 20, 40, 80, 160, 320, 640, 1280, 2560, 3600, 3600], 1):
        ledger.now += seconds * SECOND - 1
        sender.flush(30)
        assert len(receiver.posts) == tries
        ledger.now += 1
        sender.flush(30)
        assert len(receiver.posts) == tries + 1
    ledger.now += DAY
    sender.flush(30)
    assert len(receiver.posts) == 12
    assert len({post.json["id"] for post in receiver.posts}) == 1


def test_a_retry_that_succeeds_is_the_last(ledger, receiver):
    ledger.post()
    for status in (503, 200, 200):
        receiver.status = status
        ledger.alert_sender(receiver.url).flush(30)
        ledger.now += HOUR
    assert len(receiver.posts) == 2


def test_racing_processes_send_each_alert_once(ledger, receiver):
    for _ in range(20):
        ledger.post()
    in_parallel(lambda sender: sender.flush(30), [ledger.alert_sender(receiver.url) for _ in range(6)])
    assert len({post.json["id"] for post in receiver.posts}) == len(receiver.posts) == 20


def test_a_dead_senders_delivery_is_taken_up_after_its_lease(ledger, receiver):
    ledger.post()
    with ledger.store.write() as tx:
        (destination,) = destinations.from_settings([receiver.url])
        outbox.route(tx, outbox.unrouted(tx, "", strays=True), [destination])
        stale = outbox.claim(tx, destination.id)
    sender = ledger.alert_sender(receiver.url)
    ledger.now += outbox.LEASE - 1
    sender.flush(30)
    assert receiver.posts == []
    ledger.now += 1
    sender.flush(30)
    with ledger.store.write() as tx:
        outbox.finish(tx, stale, outbox.Outcome(False, error="late"))
    ledger.now += HOUR
    sender.flush(30)
    assert len(receiver.posts) == 1


def test_a_process_with_other_settings_does_not_swallow_an_alert(ledger, receiver):
    server = ledger.alert_sender(receiver.url, owner="proc_server", api_url="http://127.0.0.1:1")
    session = ledger.alert_sender(owner="proc_session")
    ledger.post("proc_server")
    ledger.post()
    session.flush(30)
    server.flush(30)
    assert len(receiver.posts) == 2


def test_the_next_session_sends_what_a_dead_one_left(ledger, receiver):
    ledger.post("proc_dead")
    ledger.alert_sender(receiver.url, owner="proc_next").flush(30)
    assert len(receiver.posts) == 1


def test_a_new_destination_gets_no_old_alerts(ledger, receiver):
    ledger.post()
    ledger.alert_sender().flush(30)
    ledger.alert_sender(receiver.url).flush(30)
    assert receiver.posts == []
    assert not Destination("wh_a", "", "raw", "", created_at=ledger.now + 1).wants("kill", ledger.now)


def test_a_destination_that_hangs_delays_no_other(ledger, receiver):
    with Receiver() as hanging:
        hanging.answering.clear()
        sender = ledger.alert_sender(hanging.url, receiver.url)
        ledger.post()
        ledger.post()
        sender.dispatch()
        receiver.wait_for("kill", 2)
        assert len(hanging.posts) <= 1
        hanging.answering.set()
        sender.flush(30)
        assert len(hanging.posts) == 2


def test_with_nothing_to_send_a_round_needs_no_write_lock(ledger, receiver, caplog):
    other = SqliteStore(ledger.store.path)
    with other.write():
        ledger.alert_sender(receiver.url).flush()
    other.close()
    assert caplog.records == []


def test_a_bad_url_in_the_settings_stops_no_other_and_is_not_quoted(ledger, receiver, caplog):
    ledger.post()
    ledger.alert_sender("made-up-secret", "http://[made-up-secret", receiver.url).flush(30)
    assert len(receiver.posts) == 1
    assert len(caplog.records) == 2
    assert "made-up-secret" not in caplog.text

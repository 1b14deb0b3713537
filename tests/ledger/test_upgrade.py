"""The release itself writes a ledger, or is still running on it, when this Brake comes to upgrade it."""

import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from brake.ledger import migrations, upgrade
from brake.ledger.stores import postgres as postgres_store
from brake.ledger.stores import sqlite as sqlite_store
from tests.ledger.formats.contents import MASTER_KEY, STORED_KEY, fill
from tests.postgres.grace import wait_out_grace
from tests.support import release
from tests.support.client import OK, STANDARD, bearer, call, get, in_parallel, model_call, post, standard
from tests.support.fake_provider import Gate, Reply
from tests.support.waiting import wait_until

on_both_stores = pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
on_postgres = pytest.mark.parametrize("database", ["postgres"], indirect=True)

REPORTS = (
    *(f"/v1/spend?groupBy={group}" for group in ("day", "agent", "model", "session", "key", "provider")),
    *("/v1/calls", "/v1/kills", "/v1/keys", "/v1/tokens", "/v1/providers/credentials", "/v1/webhooks"),
    *("/v1/custom-apis", "/v1/org", "/v1/caps", "/v1/sessions", "/v1/status"),
)


class Database:
    """The ledger's database, reached without Brake."""

    def __init__(self, brake, postgres):
        self._path, self._postgres = brake.ledger_path, postgres
        if postgres:
            self._name = postgres.new_database()
            self.url = brake.env["BRAKE_DATABASE_URL"] = postgres.url(self._name)

    def sql(self, statement):
        if self._postgres:
            return self._postgres.sql(statement, self._name)
        with closing(sqlite3.connect(self._path)) as ledger, ledger:
            return ledger.execute(statement).fetchall()

    def format(self):
        return self.sql("SELECT version FROM meta")[0][0]

    def open(self):
        return (
            postgres_store.PostgresStore(self.url) if self._postgres else sqlite_store.SqliteStore(self._path)
        )

    def let_leases_lapse(self):
        if self._postgres:
            self.sql(f"UPDATE owners SET seen_at = seen_at - {2 * postgres_store.LEASE}")
            wait_out_grace(self._postgres)


@pytest.fixture
def database(request, brake):
    brake.env["BRAKE_MASTER_KEY"] = MASTER_KEY
    return Database(brake, request.getfixturevalue("postgres") if request.param == "postgres" else None)


@pytest.fixture(scope="module")
def release_source(tmp_path_factory):
    return release.unpack(tmp_path_factory.mktemp("release"))


@pytest.fixture
def older(brake, database, release_source):
    return release.installed_beside(brake, release_source)


def reports(server, token):
    replies = {path: get(server.api_url, path, bearer(token)) for path in REPORTS}
    assert {path: reply for path, reply in replies.items() if reply.status != 200} == {}
    return {path: reply.json for path, reply in replies.items()}


def known_fields(new, old):
    """`new` without the fields that the release did not have."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: known_fields(value, old[name]) for name, value in new.items() if name in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [known_fields(*pair) for pair in zip(new, old, strict=True)]
    return new


@on_both_stores
def test_the_releases_ledger_gives_the_same_reports_and_still_binds(
    brake, older, database, provider, receiver
):
    server, secrets = fill(older, provider, f"http://{receiver.address}/hook")
    server.stop(signal.SIGKILL)
    database.let_leases_lapse()
    server = older.start()  # It charges the call that was in flight.
    before = reports(server, secrets["admin"])
    server.stop()
    assert (database.format(), len(before["/v1/calls"]["items"])) == (1, 3)

    server = brake.start(env={"ANTHROPIC_API_KEY": ""})
    after = reports(server, secrets["admin"])
    assert database.format() == migrations.LATEST
    for path in REPORTS:
        assert known_fields(after[path], before[path]) == before[path], path

    provider.reset(STANDARD)
    assert call(server.url, key=secrets["session"]).outcome == (402, "budget_exceeded")
    assert call(server.url, "gemini", key=secrets["key"]).outcome == (403, "killed")
    # The key's cap of $1 was topped up by $0.50. Each call bills all that it is allowed to.
    provider.reset(Reply(exhaust=True))
    outcomes = [call(server.url, key=secrets["key"], limit=64_000).outcome for _ in range(12)]
    assert (outcomes[0], outcomes[-1]) == (OK, (402, "budget_exceeded"))
    assert provider.calls[0].key == STORED_KEY
    assert 1_400_000 < brake.spent_micros() <= 1_500_000
    wait_until(lambda: any(b"key:" in sent.body for sent in receiver.posts), "the stored webhook's alert")
    brake.ok("verify")


@on_both_stores
def test_a_running_release_is_named_and_can_be_killed_and_resumed(brake, older, database, provider):
    key = older.json("keys", "create", "--name", "old", "--total", 1)
    server = older.start()
    provider.script = standard(pause=Gate())
    stream = model_call(server.url, key=key["token"], stream=True).open()

    refused = brake.run("session", "--", "true")
    assert (refused.returncode, database.format()) == (1, 1)
    assert f"the server at {server.api_url} of an older Brake" in refused.stderr
    assert "`brake kill`" in refused.stderr

    assert brake.json("kill", "--reason", "too much")["killed"] == ["org"]
    assert "kill switch is on" in stream.text
    assert call(server.url, key=key["token"]).outcome == (403, "killed")
    assert ("manual", "too much") in {
        (each["reason"], each["note"]) for each in older.json("kills")["events"]
    }
    assert "There is no key" in brake.run("kill", "key:key_misspelt").stderr
    assert brake.json("resume") == {"killed": [], "lifted": True}
    provider.script = STANDARD
    assert call(server.url, key=key["token"]).outcome == OK

    # It dies with a call in flight, which the upgraded ledger charges in full.
    provider.reset(standard(gate=Gate()))
    with closing(model_call(server.url, key=key["token"]).begin()):
        wait_until(lambda: provider.calls, "the call to be in flight")
        server.stop(signal.SIGKILL)
    ((held,),) = database.sql("SELECT amount FROM holds")
    database.let_leases_lapse()
    assert (brake.calls()[0]["costMicros"], database.format()) == (held // 1000, migrations.LATEST)
    assert "from a newer Brake" in older.run("cap", "set", "org", "--total", 1000).stderr


@on_sqlite
def test_a_stopped_session_is_named_with_its_pid_and_a_backup_still_works(brake, older, database):
    session = older.popen(
        "session", "--", "sh", "-c", "echo ready; read line", stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert session.stdout.readline() == "ready\n"
    ((name,),) = database.sql("SELECT session FROM keys")
    session.send_signal(signal.SIGSTOP)
    refused = brake.run("status").stderr
    assert f"the session sess:{name} of an older Brake (pid {session.pid}" in refused
    brake.ok("backup", "before.db")
    assert database.format() == 1
    session.send_signal(signal.SIGCONT)
    session.communicate("\n")


@on_sqlite
def test_a_release_that_has_opened_the_ledger_but_not_registered_blocks_the_upgrade(
    older, database, monkeypatch
):
    opener = "from brake.ledger.store import open_store; store = open_store(); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", opener], env=older.env, **pipes) as process:
        assert process.stdout.readline() == b"\n"
        monkeypatch.setattr(sqlite_store, "LOCK_WAIT_SECONDS", 0.3)
        with pytest.raises(upgrade.UpgradeBlocked, match=f"pid {process.pid}"):
            database.open()
        process.communicate(b"\n")
    database.open().close()
    assert database.format() == migrations.LATEST


@on_postgres
def test_a_node_that_wakes_after_the_upgrade_can_neither_spend_nor_write(brake, older, database, provider):
    key = older.json("keys", "create", "--name", "old", "--total", 1)
    token = older.json("tokens", "create", "--role", "admin")["token"]
    server = older.start()
    provider.script = STANDARD
    assert call(server.url, key=key["token"]).outcome == OK
    server.process.send_signal(signal.SIGSTOP)
    assert "it counts as running for 20 s" in brake.run("status").stderr
    database.let_leases_lapse()
    brake.ok("kill", "prov:gemini")
    server.process.send_signal(signal.SIGCONT)

    assert call(server.url, key=key["token"]).outcome == (503, "budget_unavailable")
    headers = bearer(token) | {"Content-Type": "application/json"}
    assert post(server.api_url, "/v1/unkill", {"target": "prov:gemini"}, headers).status == 503
    assert (len(provider.calls), database.sql("SELECT id FROM owners")) == (1, [])
    assert database.sql("SELECT target FROM kills") == [("prov:gemini",)]


@on_both_stores
def test_a_migration_may_outlast_the_locks_time_limits_while_others_wait(
    older, database, monkeypatch, capsys
):
    older.ok("status")
    monkeypatch.setattr(sqlite_store, "LOCK_WAIT_SECONDS", 0.5)
    began, apply, runs = threading.Event(), migrations.apply, []

    def slowly(tx, *how):
        apply(tx, *how)
        runs.append(tx.rows("SELECT version FROM meta"))
        began.set()
        time.sleep(postgres_store.STALL / 1000 + 0.5 if hasattr(database, "url") else 1.5)

    def start(first):
        assert first or began.wait(30)
        with closing(database.open()) as store:
            return store.format

    monkeypatch.setattr(migrations, "apply", slowly)
    assert in_parallel(start, [True, False, False]) == [migrations.LATEST] * 3
    assert len(runs) == 1
    assert capsys.readouterr().err.count("waiting for another Brake process, which is upgrading") == 2

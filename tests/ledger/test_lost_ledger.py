"""A ledger that is damaged or swapped under a running process fails closed."""

import subprocess
from contextlib import closing

import pytest

from brake.ledger import migrations
from brake.ledger.store import LedgerLost, Unstorable
from brake.ledger.stores import sqlite_files
from brake.ledger.stores.sqlite import SqliteStore
from tests.support.client import OK, STANDARD, call, in_parallel, model_call, standard
from tests.support.fake_provider import Gate


def note(store, name):
    with store.write() as tx:
        tx.run("INSERT INTO sources (path, section, body) VALUES (?, '', '')", (name,))
    store.keep_alive(f"owner-{id(store)}")


def notes(store):
    with store.read() as tx:
        return [name for (name,) in tx.rows("SELECT path FROM sources ORDER BY path")]


def another_ledger(path):
    with closing(SqliteStore(path.parent / "other" / path.name)) as other:
        for number in range(5):
            note(other, str(number))


# A shell makes each change, as a process that closes a file drops its own locks on it.
DAMAGE = {
    "log deleted": ("rm ledger.db-wal", "ledger.db-wal was deleted"),
    "index deleted": ("rm ledger.db-shm", "ledger.db-shm was deleted"),
    "deleted": ("rm ledger.db", "ledger.db was deleted"),
    "folder moved": ("mv $PWD $PWD.old", "ledger.db was deleted, moved"),
    "replaced": ("mv backup.db ledger.db", "ledger.db was deleted, moved or replaced"),
    "overwritten by its backup": ("cp backup.db ledger.db", "overwritten"),
    "overwritten by an earlier copy": ("cp copy.db ledger.db", "overwritten"),
    "overwritten by another ledger": ("cp other/ledger.db ledger.db", "overwritten"),
    "overwritten by text": ("yes | head -c 9000 > ledger.db", "overwritten"),
    "emptied": (": > ledger.db", "overwritten"),
}


def shell(command, folder):
    subprocess.run(["sh", "-c", command], cwd=folder, env={"PATH": "/usr/bin:/bin"}, check=True)


@pytest.fixture
def live(tmp_path, monkeypatch):
    """A store in use, with a backup and an earlier copy of its file beside it."""
    monkeypatch.setattr(sqlite_files, "_COUNT_EVERY_SECONDS", 0)
    with closing(SqliteStore(tmp_path / "data/ledger.db")) as store:
        note(store, "first")
        shell("cp ledger.db copy.db; touch backup.db", store.path.parent)
        store.backup(store.path.with_name("backup.db"))
        another_ledger(store.path)
        note(store, "second")
        yield store


@pytest.mark.parametrize("damage", DAMAGE)
def test_no_transaction_follows_a_change_of_the_files(live, damage):
    command, cause = DAMAGE[damage]
    shell(command, live.path.parent)
    with pytest.raises(LedgerLost, match=f"{cause}.*Stop every Brake process"):
        in_parallel(notes, [live])  # On a connection of its own, as a chore would have.
    for use in (lambda: notes(live), lambda: note(live, "third"), lambda: live.keep_alive("owner")):
        with pytest.raises(LedgerLost, match=cause):
            use()


def test_a_process_that_lost_its_ledger_writes_nothing_into_the_restored_one(live):
    with live.write() as tx:
        tx.run("INSERT INTO sources (path, section, body) VALUES ('only in the log', '', '')")
    shell("rm ledger.db-wal ledger.db-shm; cp backup.db ledger.db", live.path.parent)
    live.close()
    with closing(SqliteStore(live.path)) as restored:
        assert notes(restored) == ["first"]


def test_a_damaged_page_is_a_lasting_fault_that_names_the_way_on(live):
    live.close()
    whole = live.path.read_bytes()
    live.path.write_bytes(whole[:-8192].replace(b"\x0d\x00\x00", b"\xff\xff\xff") + whole[-8192:])
    with (
        pytest.raises(LedgerLost, match=r"it is damaged.*restore a backup"),
        closing(SqliteStore(live.path)) as store,
    ):
        notes(store)


def test_checkpoints_by_others_are_not_taken_for_damage(live):
    def work(name):
        with closing(SqliteStore(live.path)) as own:
            for number in range(60):
                note(own if number % 2 else live, f"{name}-{number}")

    in_parallel(work, "abc")
    assert len(notes(live)) == 182


def test_a_newer_format_ends_every_transaction_for_good(store):
    with store.write() as tx:
        tx.run("UPDATE meta SET version = version + 1")
    for use in (lambda: notes(store), lambda: note(store, "late"), lambda: store.keep_alive("owner")):
        with pytest.raises(LedgerLost, match=f"newer Brake .* format {migrations.LATEST + 1}. Upgrade"):
            use()


def test_a_value_that_is_refused_is_told_from_a_fault_of_the_database(store):
    note(store, "private")
    with pytest.raises(Unstorable) as raised:
        note(store, "private")
    assert ("private" in raised.value.message, notes(store)) == (False, ["private"])


def test_calls_stop_when_the_log_is_deleted_under_a_server(brake, provider):
    server = brake.start()
    provider.script = STANDARD
    assert call(server.url).outcome == OK
    provider.script = standard(pause=Gate())
    stream = model_call(server.url, stream=True).open()
    shell("rm ledger.db-wal ledger.db-shm", brake.ledger_path.parent)
    refusal = call(server.url)
    assert refusal.outcome == (503, "budget_unavailable")
    assert "ledger.db-wal was deleted" in refusal.text
    assert "ledger.db-wal was deleted" in stream.text
    assert len(provider.calls) == 2


def test_brake_loads_one_sqlite_whatever_the_systems_is(brake, provider, receiver):
    (brake.cwd / "sqlite3.py").write_text("raise SystemExit('sqlite3 was imported')")
    brake.env["PYTHONPATH"] = str(brake.cwd)
    brake.ok("webhooks", "add", f"json://{receiver.address}/hook")
    provider.script = STANDARD
    assert call(brake.start().url).outcome == OK
    brake.ok("kill")
    brake.ok("backup", "copy.db")

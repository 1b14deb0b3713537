"""`brake backup`, `brake verify` and `retentionDays`, as an operator uses them."""

import sqlite3
from contextlib import closing
from pathlib import Path

from brake.core.windows import DAY, now_ms
from brake.ledger.stores.sqlite import SqliteStore
from tests.ledger.books import Books
from tests.support.client import OK, STANDARD, STANDARD_MICROS, call
from tests.support.waiting import wait_until


def test_a_live_ledger_is_pruned_copied_and_restored(brake, provider):
    with closing(SqliteStore(brake.ledger_path, lambda: now_ms() - 3 * DAY)) as store:
        Books(store).spend(1000)
    brake.configure(retentionDays=2)
    provider.script = STANDARD
    server = brake.start()
    assert call(server.url).outcome == OK
    wait_until(lambda: len(brake.calls()) == 1, "the old row to be pruned")

    copy = Path(brake.json("backup", brake.cwd)["path"])
    assert (list(brake.cwd.iterdir()), copy.stat().st_mode & 0o777) == ([copy], 0o600)
    assert "exists already" in brake.run("backup", copy).stderr
    copy = copy.rename(brake.cwd / "ledger.db")
    restored = {"BRAKE_HOME": str(brake.cwd)}
    assert brake.json("spend", env=restored)["totalMicros"] == STANDARD_MICROS + 1000
    assert "all agree" in brake.ok("verify", env=restored)

    with closing(sqlite3.connect(copy)) as connection, connection:
        connection.execute("DELETE FROM calls")
    result = brake.run("verify", env=restored)
    assert (result.returncode, "the calls make 0" in result.stdout) == (1, True)


def test_a_backup_of_no_ledger_is_an_error(brake):
    result = brake.run("backup", "copy.db")
    assert (result.returncode, "no ledger" in result.stderr, list(brake.cwd.iterdir())) == (1, True, [])

"""What format 2 works out from a format 1 ledger: its totals by scope, its holds' scopes and its runs."""

import sqlite3
from contextlib import closing

import pytest

from brake.core.scopes import Scope
from brake.core.windows import FOREVER, SLOT
from brake.ledger import migrations, totals, verification
from brake.ledger.stores.postgres import PostgresStore
from brake.ledger.stores.sqlite import SqliteStore

# Session n has a call every second from its start. Of each four, one was only named by a client, one is
# live, one was ended, and one was revoked with its process.
HISTORY = """
CREATE TABLE numbers AS WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {calls})
    SELECT CAST(i AS BIGINT) AS i, CAST(i / {each} AS BIGINT) AS s FROM n;
INSERT INTO keys SELECT 'k' || s, 'digest' || s, '', '', 'cli', 's' || s, 'minter', 0, 0, '{{}}', '',
    i * 1000, {forever}, s % 4 / 2, 0, NULL FROM numbers WHERE i % {each} = 0 AND s % 4 > 0;
INSERT INTO audit SELECT 'a' || s, i * 1000 + 77777, 'cli', 'session.end', 'sess:s' || s, 'null'
    FROM numbers WHERE i % {each} = 0 AND s % 4 = 2;
INSERT INTO calls SELECT 'c' || i, i * 1000 + 5, 90, 0, 'model' || (i % 2), 'anthropic', 'cli', 's' || s,
    CASE WHEN s % 4 > 0 THEN 'k' || s ELSE '' END, CASE WHEN s % 4 > 0 THEN 'minter' ELSE '' END,
    20, 5, 1, 2, 3, 4, 'complete', 0, 1, 200, 40 FROM numbers;
INSERT INTO totals SELECT at / {slot} * {slot}, model, provider, agent, {sums} GROUP BY 1, 2, 3, 4;
INSERT INTO payer_totals SELECT at / {slot} * {slot}, model, provider, agent, session, key_id, parent_id,
    {sums} GROUP BY 1, 2, 3, 4, 5, 6, 7;
INSERT INTO holds VALUES ('held', 1, 90, 0, 'model0', 'anthropic', '', 's1', 'k1', 'minter', 'gone');
DROP TABLE numbers;
UPDATE meta SET version = 1;
"""
SUMS = f"COUNT(*), SUM(cost), SUM(saved), {', '.join(f'SUM({name})' for name in totals.TOKENS)} FROM calls"


def format_1(request, kind, calls, each):
    """Writes a format 1 ledger, and returns what opens it."""
    schema = migrations.MIGRATIONS[0].format(keyed=" WITHOUT ROWID" if kind == "sqlite" else "")
    script = schema + ";" + HISTORY.format(calls=calls, each=each, forever=FOREVER, slot=SLOT, sums=SUMS)
    if kind == "sqlite":
        path = request.getfixturevalue("tmp_path") / "ledger.db"
        with closing(sqlite3.connect(path)) as ledger:
            ledger.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {script} COMMIT;")
        return lambda: SqliteStore(path)
    postgres = request.getfixturevalue("postgres")
    database = postgres.new_database()
    postgres.sql(script, database)
    return lambda: PostgresStore(postgres.url(database))


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_earlier_calls_are_counted_by_scope_and_earlier_sessions_are_runs(request, kind):
    with closing(format_1(request, kind, calls=40, each=10)()) as store, store.read() as tx:
        (only_problem,) = verification.problems(tx)
        assert "a process that the ledger does not know" in only_problem  # The hold's owner has no row.
        assert totals.lifetime(tx, Scope.of("key:minter")) == (600, 30)
        assert totals.held(tx, Scope.of("sess:s1"), 0, FOREVER) == [90, 1, 0]
        assert tx.rows("SELECT SUM(truncated) FROM calls") == [(40,)]
        assert tx.rows("SELECT session, key_id, agent, started_at, ended_at FROM runs ORDER BY 1") == [
            ("s0", "", "cli", 5, 0),
            ("s1", "k1", "cli", 10_000, 0),
            ("s2", "k2", "cli", 20_000, 97_777),
            ("s3", "k3", "cli", 30_000, 39_045),
        ]

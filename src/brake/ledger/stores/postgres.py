"""The PostgreSQL store, which any number of nodes share.

Every call falls under `org`, so writers take one advisory lock, first, and cannot deadlock. Time is the
database's. An owner's lease is the time in its row, which it renews without that lock. The database ends the
connection of a node that stalls while it has the lock, which undoes that node's transaction.
"""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import psycopg

from brake.core import suspension
from brake.core.errors import BrakeError
from brake.core.windows import SECOND
from brake.ledger import migrations, upgrade
from brake.ledger.store import Busy, Clock, LedgerLost, Query, Row, Tx, format_changed, scalar
from brake.ledger.stores.pipeline import Pipeline, Silent
from brake.ledger.stores.postgres_errors import check_url, fault
from brake.ledger.stores.remote_tx import RemoteTx

LEASE = 20 * SECOND
GRACE = 6 * SECOND
"""After an outage, how long the other nodes get to renew their leases."""
STALL = 2 * SECOND
LOCK_WAIT = 3500
LOCK_ID = int.from_bytes(b"brake")
UPGRADE_LOCK_ID = LOCK_ID + 1

_MILLISECONDS = "(extract(epoch FROM {}) * 1000)::bigint"
_NOW = _MILLISECONDS.format("clock_timestamp()")
_SESSION = (
    f"SELECT set_config('lock_timeout', '{LOCK_WAIT}', false), set_config('jit', 'off', false), "
    "set_config('idle_in_transaction_session_timeout', '60s', false), "
    "set_config('brake.checks_format', 'on', false), "
    # A hold that a crash of the database could undo would free money that is being spent.
    "CASE current_setting('synchronous_commit') "
    "WHEN 'off' THEN set_config('synchronous_commit', 'on', false) END"
)
_READ = ("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",)
_WRITE = (
    "BEGIN ISOLATION LEVEL READ COMMITTED",
    f"SELECT set_config('idle_in_transaction_session_timeout', '{STALL}', true)",
    f"SELECT pg_advisory_xact_lock({LOCK_ID})",
)
_RENEW = ("BEGIN ISOLATION LEVEL READ COMMITTED", "SELECT set_config('synchronous_commit', 'off', true)")
_PEEK = (*_READ, "SET LOCAL lock_timeout = 100")
_NO_TIME_LIMITS = (
    "SELECT set_config(name, '0', true) FROM pg_settings WHERE name IN "
    "('lock_timeout', 'statement_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout')"
)
_TURN = ("BEGIN", _NO_TIME_LIMITS)
_MIGRATE = (*_WRITE, _NO_TIME_LIMITS)
# A format 1 node reads the format only when it starts, so one that wakes after the upgrade must be refused by
# the database. Its connections have this `lock_timeout`, by which psql and other tools stay free to write.
_FENCE_FUNCTION = """CREATE OR REPLACE FUNCTION refuse_format_1() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    RAISE feature_not_supported USING MESSAGE = 'This ledger was upgraded. Upgrade Brake on this node.';
    END $$"""
_FENCE = """CREATE TRIGGER refuse_format_1 BEFORE INSERT OR UPDATE OR DELETE ON {table} FOR EACH STATEMENT
    WHEN (current_setting('brake.checks_format', true) IS NULL AND current_setting('lock_timeout') = '3500ms')
    EXECUTE FUNCTION refuse_format_1()"""
_FORMAT_1_TABLES = """SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND tablename IN (
    'meta', 'documents', 'sources', 'caps', 'topups', 'kills', 'keys', 'tokens', 'owners', 'holds',
    'counters', 'calls', 'totals', 'payer_totals', 'repeats', 'streaks', 'circuits', 'stops', 'audit',
    'alerts', 'webhooks', 'deliveries', 'used_links')"""
# The server's own time-out does not run while it waits for the rest of a pipeline that was sent in part.
_EVICT = f"""SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND (classid::bigint << 32) + objid::bigint = {LOCK_ID}
    AND datname = current_database() AND wait_event_type = 'Client'
    AND {_MILLISECONDS.format("state_change")} < {_NOW} - {STALL}"""


class PostgresStore:
    local = False
    has_meta = "SELECT 1 FROM pg_tables WHERE tablename = 'meta' AND schemaname = current_schema()"
    keyed = ""

    def __init__(self, url: str, clock: Clock | None = None, migrate: bool = True) -> None:
        """`clock` stands in for the database's. Without `migrate`, the ledger keeps its format."""
        check_url(url)
        self._url = url
        self._clock = clock
        self._idle: deque[Pipeline] = deque()
        self._owners: set[str] = set()
        self._renewed_at = 0.0
        self._back_at = float("-inf")
        self._lost = ""
        self.format = 0  # Until it is known, no transaction checks it.
        try:
            self.format = upgrade.open_format(self, migrate)
        except BaseException:
            self.close()
            raise

    def read(self, expected: Iterable[Query] = ()) -> AbstractContextManager[Tx]:
        return self._transaction(_READ, expected)

    @contextmanager
    def write(self, wait: bool = True, expected: Iterable[Query] = ()) -> Iterator[Tx]:
        with suspension.writing(), self._transaction(_WRITE, expected) as tx:
            yield tx

    def keep_alive(self, owner: str) -> None:
        self._owners.add(owner)
        with suspension.writing(), self._transaction(_RENEW) as tx:
            tx.run("UPDATE owners SET seen_at = ? WHERE id = ?", (tx.now, owner))
        if self._out_of_touch():
            self._back_at = time.monotonic()
        self._renewed_at = time.monotonic()

    def dead_owners(self, tx: Tx) -> list[str]:
        # What kept this process from the database may have kept the others from it too.
        if self._out_of_touch() or (time.monotonic() - self._back_at) * SECOND < GRACE:
            return []
        rows = tx.rows("SELECT id FROM owners WHERE seen_at < ?", (tx.now - LEASE,))
        dead = [owner for (owner,) in rows if owner not in self._owners]
        started = f"SELECT {_MILLISECONDS.format('pg_postmaster_start_time()')}"
        return [] if dead and 0 <= tx.now - scalar(tx, started) < GRACE else dead

    def forget(self, owner: str) -> None:
        self._owners.discard(owner)

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def peek(self) -> AbstractContextManager[Tx]:
        return self._transaction(_PEEK)

    @contextmanager
    def upgrade_turn(self) -> Iterator[None]:
        with self._transaction(_TURN) as tx:
            mine = scalar(tx, f"SELECT pg_try_advisory_xact_lock({UPGRADE_LOCK_ID})")
            if mine:
                yield
        if not mine:
            raise Busy

    @contextmanager
    def migration(self) -> Iterator[Tx]:
        with self._transaction(_MIGRATE) as tx:
            found = migrations.version(tx, self.has_meta)
            yield tx
            if found == 1:
                tx.run(_FENCE_FUNCTION)
                for (table,) in tx.rows(_FORMAT_1_TABLES):
                    tx.run(_FENCE.format(table=table))
        self.close()  # The statements that its connections prepared are for the older tables.

    def whereabouts(self, tx: Tx, owner: str) -> str:
        silent = max(0, tx.now - scalar(tx, "SELECT seen_at FROM owners WHERE id = ?", (owner,)))
        if silent > LEASE:
            return f"silent, but the database has just started and gives it {GRACE // SECOND} s to come back"
        return f"seen {silent // SECOND} s ago; it counts as running for {LEASE // SECOND} s after that"

    def _out_of_touch(self) -> bool:
        """For long enough that a node which is as badly off may be near the end of its lease."""
        return bool(self._renewed_at) and (time.monotonic() - self._renewed_at) * SECOND > LEASE / 2

    @contextmanager
    def _transaction(self, opening: tuple[str, ...], expected: Iterable[Query] = ()) -> Iterator[Tx]:
        if self._lost:
            raise LedgerLost(self._lost)
        try:
            pipeline, (now, found), fetched = self._begin(opening, list(expected))
        except psycopg.Error as error:
            if isinstance(error, psycopg.errors.LockNotAvailable) and opening in (_WRITE, _MIGRATE):
                with self.read() as tx:
                    tx.rows(_EVICT)
            raise fault(error) from None
        ended = False
        try:
            try:
                if found != self.format:
                    self._lost = format_changed(self.format, found or 0)
                    raise LedgerLost(self._lost)
                yield RemoteTx(pipeline, self._clock() if self._clock else now, fetched)
            except BrakeError:
                pipeline.rows("ROLLBACK")
                ended = True
                raise
            if opening is _READ:
                pipeline.finish("COMMIT")
            else:
                pipeline.rows("COMMIT")
            ended = True
        except psycopg.Error as error:
            if isinstance(error, psycopg.errors.LockNotAvailable) and opening is _PEEK:
                raise Busy from None
            raise fault(error) from None
        finally:
            if ended:
                self._idle.append(pipeline)
            else:
                pipeline.close()

    def _begin(
        self, opening: tuple[str, ...], expected: list[Query]
    ) -> tuple[Pipeline, Row, Iterable[tuple[Query, list[Row]]]]:
        """The same round trip gives the database's time, the ledger's format, and the expected rows."""
        stored = "(SELECT version FROM meta)" if self.format else "0"
        try:
            pipeline, reused = self._idle.pop(), True
        except IndexError:
            pipeline, reused = Pipeline(self._url), False
        try:
            if not reused:  # In a transaction of its own, which nothing rolls back.
                pipeline.run(_SESSION)
                pipeline.become_patient()
            for statement in opening:
                pipeline.run(statement)
            (first,), *answers = pipeline.answers([(f"SELECT {_NOW}, {stored}", ()), *expected])
            return pipeline, first, zip(expected, answers, strict=True)
        except psycopg.Error as error:
            pipeline.close()
            if expected and not isinstance(error, psycopg.OperationalError):
                return self._begin(opening, [])  # The ledger may have another format, which must be said.
            if not reused or isinstance(error, psycopg.errors.LockNotAvailable):
                raise
            self.close()  # Whatever broke one idle connection has broken the rest.
            if isinstance(error, Silent):
                raise
        return self._begin(opening, expected)

"""One connection to PostgreSQL, on which statements queue until an answer is needed.

So a transaction costs a round trip for each set of queries and one to commit, however many rows it writes.
This drives libpq through `psycopg.pq`, as psycopg's cursors would wait for ever on a silent connection.
"""

import itertools
import os
import re
import select
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import pq
from psycopg.abc import Buffer
from psycopg.adapt import Loader, Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq.abc import PGresult

from brake.ledger.store import Query, Row

CONNECT_SECONDS = 5
"""Unless the URL or PGCONNECT_TIMEOUT has another limit."""
SILENCE_SECONDS = 2.5

_MOST_PREPARED = 1000
_BIGINT, _DOUBLE, _INFERRED = 20, 701, 0
_TYPES: dict[type, int] = {int: _BIGINT, bool: _BIGINT, float: _DOUBLE}
_WORKING = (
    "SELECT 1 FROM pg_stat_activity WHERE pid = ? AND state = 'active' "
    "AND wait_event_type IS DISTINCT FROM 'Client'"
)


class Silent(psycopg.OperationalError):
    """The server neither answers nor is at work on the answer."""


class _WholeNumbers(Loader):
    """PostgreSQL sums BIGINT columns as NUMERIC."""

    def load(self, data: Buffer) -> int:
        return int(bytes(data))


class Pipeline:
    """After any psycopg.Error it is good only for closing."""

    def __init__(self, url: str) -> None:
        self._url = url
        limit = conninfo_to_dict(url).get("connect_timeout") or os.environ.get("PGCONNECT_TIMEOUT")
        self._connection = psycopg.connect(
            url,
            connect_timeout=limit or CONNECT_SECONDS,
            client_encoding="utf8",
            fallback_application_name="brake",
        )
        self._connection.adapters.register_loader("numeric", _WholeNumbers)
        self._loader = Transformer(self._connection)
        self._wire = self._connection.pgconn
        self._wire.enter_pipeline_mode()
        self._prepared: dict[tuple[str, tuple[type, ...]], bytes] = {}
        self._backend = 0
        self._queued = 0  # How many results the unsent messages will have.
        self._unanswered = False

    def become_patient(self) -> None:
        """From now on, waits on a slow statement for as long as the server is seen to be running it."""
        # The process id that came with the connection is made up if a pooler stands in between.
        ((self._backend,),) = self.rows("SELECT pg_backend_pid()")

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        """Queues a statement. If it fails, the next `rows` raises."""
        types = tuple(map(type, parameters))
        values = [b"%d" % value if type(value) is int else _text(value) for value in parameters]
        name = self._prepared.get((sql, types))
        if name is None:
            name = b""  # The unnamed statement, which the next one replaces.
            if len(self._prepared) < _MOST_PREPARED:
                name = self._prepared[sql, types] = b"s%d" % len(self._prepared)
            self._wire.send_prepare(name, _numbered(sql), [_TYPES.get(each, _INFERRED) for each in types])
            self._queued += 1
        self._wire.send_query_prepared(name, values)
        self._queued += 1

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        return self.answers([(sql, parameters)])[0]

    def answers(self, queries: Sequence[Query]) -> list[list[Row]]:
        """Sends all that is queued, and these, and waits for their rows. This is one round trip."""
        places = []
        for query in queries:
            self.run(*query)
            places.append(self._queued - 1)
        self._flush()
        if self._unanswered:
            self._results()
            self._unanswered = False
        results = self._results()
        return [self._load(results[place]) for place in places]

    def finish(self, sql: str) -> None:
        """Sends a last statement without waiting. If it fails, the next `rows` raises."""
        self.run(sql)
        self._flush()
        self._unanswered = True

    def close(self) -> None:
        with suppress(psycopg.Error):  # To leave an answer unread would reset the connection.
            self._wire.consume_input()
        self._connection.close()

    def _flush(self) -> None:
        self._queued = 0
        self._wire.pipeline_sync()
        while self._wire.flush():
            self._wait(select.POLLIN | select.POLLOUT)

    def _results(self) -> list[PGresult]:
        results = []
        while (result := self._result()).status != pq.ExecStatus.PIPELINE_SYNC:
            results.append(result)
        return results

    def _load(self, result: PGresult) -> list[Row]:
        if not result.ntuples:
            return []
        self._loader.set_pgresult(result)
        return self._loader.load_rows(0, result.ntuples, tuple)

    def _result(self) -> PGresult:
        while True:
            while self._wire.is_busy():
                self._wait(select.POLLIN)
            if (result := self._wire.get_result()) is not None:
                if result.status == pq.ExecStatus.FATAL_ERROR:
                    raise psycopg.errors.error_from_result(result)
                return result
            if self._wire.status == pq.ConnStatus.BAD:
                raise psycopg.OperationalError

    def _wait(self, events: int) -> None:
        poll = select.poll()
        poll.register(self._wire.socket, events)
        while not poll.poll(SILENCE_SECONDS * 1000):
            # The answer may have come while the server was being asked about it.
            if not (self._backend and self._server_is_working()) and not poll.poll(100):
                raise Silent
        self._wire.consume_input()

    def _server_is_working(self) -> bool:
        try:
            other = Pipeline(self._url)
            try:
                return bool(other.rows(_WORKING, (self._backend,)))
            finally:
                other.close()
        except psycopg.Error:
            return False


def _text(value: object) -> bytes | None:
    if isinstance(value, str):
        # PostgreSQL's text cannot hold NUL, and libpq would cut the value there.
        return value.replace("\0", "\ufffd").encode("utf-8", "replace")
    return None if value is None else str(int(value) if type(value) is bool else value).encode()


@lru_cache(maxsize=256)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()

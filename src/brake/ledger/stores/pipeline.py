"""One connection to PostgreSQL, on which statements queue until an answer is needed.

So a transaction costs one round trip for each query and one for its commit, however many rows it writes.
This drives libpq through `psycopg.pq`, as psycopg's cursors would wait for ever on a silent connection.
"""

import itertools
import re
import select
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import pq
from psycopg.abc import Buffer
from psycopg.adapt import Loader, Transformer
from psycopg.pq.abc import PGresult

from brake.ledger.store import Row

CONNECT_SECONDS = 2
SILENCE_SECONDS = 2.5

_MOST_PREPARED = 1000
_BIGINT, _DOUBLE, _INFERRED = 20, 701, 0
_TYPES = {int: _BIGINT, bool: _BIGINT, float: _DOUBLE}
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

    def __init__(self, url: str, patient: bool = True) -> None:
        """If `patient`, it waits on a slow statement for as long as the server is seen to be running it."""
        self._url = url
        self._patient = patient
        self._connection = psycopg.connect(
            url, connect_timeout=CONNECT_SECONDS, client_encoding="utf8", fallback_application_name="brake"
        )
        self._connection.adapters.register_loader("numeric", _WholeNumbers)
        self._loader = Transformer(self._connection)
        self._wire = self._connection.pgconn
        self._wire.enter_pipeline_mode()
        self._prepared: dict[tuple[str, tuple[int, ...]], bytes] = {}

    def run(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        """Queues a statement. If it fails, the next `rows` raises."""
        types = tuple([_TYPES.get(type(value), _INFERRED) for value in parameters])
        values = [b"%d" % value if type(value) is int else _text(value) for value in parameters]
        name = self._prepared.get((sql, types))
        if name is None:
            name = b""  # The unnamed statement, which the next one replaces.
            if len(self._prepared) < _MOST_PREPARED:
                name = self._prepared[sql, types] = b"s%d" % len(self._prepared)
            self._wire.send_prepare(name, _numbered(sql), types)
        self._wire.send_query_prepared(name, values)

    def rows(self, sql: str, parameters: Sequence[Any] = ()) -> list[Row]:
        """Sends all that is queued, and this, and waits for the answer."""
        self.run(sql, parameters)
        self._wire.pipeline_sync()
        while self._wire.flush():
            self._wait(select.POLLIN | select.POLLOUT)
        last = self._result()
        while (result := self._result()).status != pq.ExecStatus.PIPELINE_SYNC:
            last = result
        if not last.ntuples:
            return []
        self._loader.set_pgresult(last)
        return self._loader.load_rows(0, last.ntuples, tuple)

    def close(self) -> None:
        self._connection.close()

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
            if not (self._patient and self._server_is_working()) and not poll.poll(100):
                raise Silent
        self._wire.consume_input()

    def _server_is_working(self) -> bool:
        try:
            other = Pipeline(self._url, patient=False)
            try:
                return bool(other.rows(_WORKING, (self._wire.backend_pid,)))
            finally:
                other.close()
        except psycopg.Error:
            return False


def _text(value: object) -> bytes | None:
    if value is None:
        return None
    # PostgreSQL's text cannot hold NUL, and libpq would cut the value there.
    return str(int(value) if type(value) is bool else value).replace("\0", "\ufffd").encode(errors="replace")


@lru_cache(maxsize=256)
def _numbered(sql: str) -> bytes:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode()

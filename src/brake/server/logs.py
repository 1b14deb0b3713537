"""A standing server's log, as text or JSON lines. A thread writes it, so a slow reader holds up no call."""

import logging
import sys
import threading
import traceback
from collections import deque
from contextlib import suppress
from typing import Any

import msgspec

from brake.core.money import cost_text
from brake.core.text import printable
from brake.core.windows import iso, now_ms
from brake.proxy.reports import CallReport

_BACKLOG = 50_000  # Lines; beyond this the oldest are dropped.
_FLUSH_SECONDS = 0.05


class Log(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json
        self._pending: deque[tuple[int, CallReport | dict[str, Any]]] = deque(maxlen=_BACKLOG)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._write_until_stopped, daemon=True)

    def __enter__(self) -> "Log":
        logger = logging.getLogger("brake")
        logger.setLevel(logging.INFO)
        logger.addHandler(self)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        logging.getLogger("brake").removeHandler(self)
        self._stopping.set()
        self._thread.join(2)

    def call(self, report: CallReport) -> None:
        self._pending.append((now_ms(), report))

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.exc_info and record.exc_info[0]:
            message += f": {record.exc_info[0].__name__}\n{''.join(traceback.format_tb(record.exc_info[2]))}"
        event = getattr(record, "event", record.levelname.lower())
        self._pending.append(
            (now_ms(), {"event": event, "message": message, **getattr(record, "fields", {})})
        )

    def _write_until_stopped(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._stopping.wait(_FLUSH_SECONDS)
            lines = [self._line(*self._pending.popleft()) for _ in range(len(self._pending))]
            if lines:
                # A closed terminal or a full disk must not stop the proxy. With a buffer of its own,
                # nothing is left in sys.stdout's to fail again at exit.
                with suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as out:
                    out.write(b"".join(lines))

    def _line(self, at: int, entry: CallReport | dict[str, Any]) -> bytes:
        if self.as_json:
            head = f'{{"at":"{iso(at)}",' + ('"event":"call",' if isinstance(entry, CallReport) else "")
            return head.encode() + msgspec.json.encode(entry)[1:] + b"\n"
        if isinstance(entry, CallReport):
            cost = cost_text(entry.cost_micros) + ("~" if entry.estimated else "")
            who = f"agent={entry.agent or '-'} session={entry.session or '-'} key={entry.key_id or '-'}"
            what = f"{entry.provider or '-'} {entry.model or '-'} {cost} {entry.total_ms:.0f}ms"
            text = f"{entry.status} {entry.outcome} {what} {who} id={entry.id}"
        else:
            text = f"{entry['event']}: " + "\n  ".join(
                printable(line, 2000) for line in entry["message"].splitlines()
            )
        return f"{iso(at)} {text}\n".encode()

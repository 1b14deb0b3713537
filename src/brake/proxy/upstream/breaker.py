"""Keeps an agent's retries from draining its budget through a gateway that loses requests.

A request that left and got no answer is charged an estimate, as the provider may have billed it. After one,
calls to that upstream fail unsent until a free probe gets an answer. A gateway may lose only large
requests, so the probe before a retry or a large call is of that call's size. It may also answer every probe
and still lose the call, so each further loss of that call doubles a pause before the next try.
"""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from brake.core.errors import BrakeError
from brake.providers.auth import UpstreamRequest

FIRST_PAUSE_SECONDS = 30
# Some gateways drop every request with no key, probes included. So after this long, one call is risked.
FIRST_UNPROBED_SECONDS = 300
_RETRY_SIZE_PERCENT = 90
_LARGE_BYTES = 8192
_MOST_PATHS = 64

Probe = Callable[[UpstreamRequest, int], Awaitable[bool]]
"""Whether a free request of so many bytes to the same upstream gets an answer."""


@dataclass
class _Loss:
    """The requests to one path that got no answer."""

    size: int
    tried_at: float
    count: int = 1
    """Those that were on their way together count as one."""

    @property
    def pause_seconds(self) -> int:
        return 0 if self.count == 1 else FIRST_PAUSE_SECONDS << (self.count - 2)

    @property
    def unprobed_seconds(self) -> int:
        return FIRST_UNPROBED_SECONDS << (self.count - 1)


@dataclass
class _Record:
    """An upstream that has lost a request."""

    unanswered: _Loss | None = None
    """The latest loss, until anything gets an answer."""
    by_path: dict[str, _Loss] = field(default_factory=dict)

    def retried_by(self, request: UpstreamRequest) -> _Loss | None:
        loss = self.by_path.get(request.path)
        return loss if loss and len(request.body) * 100 >= loss.size * _RETRY_SIZE_PERCENT else None


class Breaker:
    def __init__(self, probe: Probe) -> None:
        self._probe = probe
        self._records: dict[str, _Record] = {}

    async def admit(self, provider_id: str, request: UpstreamRequest) -> None:
        """Raises `upstream_unavailable` unless the request may be sent."""
        record = self._records.get(request.base_url)
        if record is None:
            return
        retried = record.retried_by(request)
        loss = retried or record.unanswered
        if loss is None:
            return
        if retried:
            _check_pause(provider_id, retried)
        if time.monotonic() - loss.tried_at >= loss.unprobed_seconds:
            loss.tried_at = time.monotonic()
            return
        size = len(request.body)
        if not await self._probe(request, size if retried or size >= _LARGE_BYTES else 0):
            raise _not_sent(
                f"{provider_id} left an earlier call unanswered, and does not answer a free test request",
                "Calls go again once it does.",
            )
        record.unanswered = None
        if retried and retried.pause_seconds:
            _check_pause(provider_id, retried)  # Of the retries that probed together, only one goes.
            retried.tried_at = time.monotonic()

    def note_answer(self, request: UpstreamRequest) -> None:
        if (record := self._records.get(request.base_url)) is None:
            return
        record.unanswered = None
        if record.retried_by(request):
            del record.by_path[request.path]
        if not record.by_path:
            del self._records[request.base_url]

    def note_silence(self, request: UpstreamRequest, started: float) -> None:
        """The wait for an answer was given up. The provider may just be slow, so this leads to no pause."""
        record = self._records.setdefault(request.base_url, _Record())
        earlier = record.unanswered
        if earlier is None or started >= earlier.tried_at:
            record.unanswered = _Loss(
                len(request.body), time.monotonic(), earlier.count + 1 if earlier else 1
            )

    def note_loss(self, request: UpstreamRequest, started: float) -> None:
        """The connection ended with no answer."""
        record = self._records.setdefault(request.base_url, _Record())
        now = time.monotonic()
        loss = record.retried_by(request)
        if loss is None:
            loss = record.by_path[request.path] = _Loss(len(request.body), now)
        elif started >= loss.tried_at:
            loss.count += 1
            loss.tried_at = now
        record.unanswered = loss
        if len(record.by_path) > _MOST_PATHS:
            del record.by_path[next(iter(record.by_path))]


def _check_pause(provider_id: str, loss: _Loss) -> None:
    left = loss.tried_at + loss.pause_seconds - time.monotonic()
    if left > 0:
        raise _not_sent(
            f"{provider_id} dropped {loss.count} calls like it in a row, and each may have been billed",
            f"The next can go in {math.ceil(left)} seconds.",
        )


def _not_sent(cause: str, outlook: str) -> BrakeError:
    return BrakeError(
        "upstream_unavailable",
        f"brake: this call was not sent, and cost nothing: {cause}.",
        advice=f"{outlook} A gateway or firewall on the way may be dropping requests, or only large ones.",
    )

"""The threads that requests block in. Each kind of work has its own, so a jam in one holds up no other."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

from brake.admin.operation import Effect, Operation

Lane = Effect | Literal["identity", "outbound", "pages", "metrics"]
"""`identity` looks up a token, a key or a link. Kills pass through it and `tightens`, so both stay quick."""

_THREADS: dict[Lane, int] = {
    "identity": 2,
    "tightens": 2,
    "reads": 4,
    "loosens": 4,
    "outbound": 8,
    "pages": 1,  # They share a cache of charts.
    "metrics": 1,
}

T = TypeVar("T")


def lane_of(operation: Operation[Any, Any]) -> Lane:
    return "outbound" if operation.outbound else operation.effect


class Lanes:
    """A thread starts only when it is first needed."""

    def __init__(self) -> None:
        self._pools = {lane: ThreadPoolExecutor(size, lane) for lane, size in _THREADS.items()}

    async def run(self, lane: Lane, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._pools[lane], work)

    def close(self) -> None:
        """Drops the work that has not begun, which would otherwise delay the process's exit."""
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

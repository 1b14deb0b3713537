"""Runs a coroutine step by step, so that a fault can strike at any one of its awaits."""

import asyncio
from dataclasses import dataclass

KINDS = ("exception", "exception on waking", "cancel", "cancel on waking", "client leaves", "shutdown")


class Injected(Exception):
    pass


@dataclass
class Fault:
    kind: str
    at: int
    """Counting the times that the coroutine has been suspended, from 0."""
    struck: bool = False


class Faulted:
    """`outside` has a function for each kind of fault that comes from outside the coroutine."""

    def __init__(self, coroutine, fault, outside):
        self._coroutine = coroutine
        self._fault = fault
        self._outside = outside | {"cancel": lambda: asyncio.current_task().cancel()}

    def __await__(self):
        fault, throw, awaits = self._fault, None, 0
        while True:
            try:
                waited_on = self._coroutine.throw(throw) if throw else self._coroutine.send(None)
            except StopIteration as end:
                return end.value
            kind = fault.kind if fault and fault.at == awaits else None
            throw, awaits = None, awaits + 1
            if kind:
                fault.struck = True
            if kind == "exception":
                if waited_on is not None:
                    waited_on._asyncio_future_blocking = False  # As the task would have reset it.
                throw = Injected()
                continue
            if kind in self._outside:
                self._outside[kind]()
            try:
                yield waited_on
            except BaseException as error:
                throw = error
            if kind == "exception on waking":
                throw = Injected()
            elif kind == "cancel on waking":
                throw = asyncio.CancelledError()

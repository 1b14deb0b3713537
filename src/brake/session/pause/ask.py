"""`--on-cap ask`: puts the question to whoever is at the terminal, for as long as a pause lasts.

A yes only raises the cap. The pauser sees that as it would any other raise, and then cancels the question.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import Literal

from brake.session.pause.ask_dialogue import Dialogue
from brake.session.pause.ask_screen import Lines, Page
from brake.session.pause.ask_terminal import Terminal
from brake.session.pause.standing import Standing
from brake.session.pause.tree import Tree

No = Literal["refuse", "exit", "interrupt"]
"""An interactive agent only loses its turn. Any other command is ended, as by `exit` or by Ctrl-C."""

_LOOK_SECONDS = 0.2
_NARROW_SECONDS = 3.0
"""Nothing tells when the agent has seen the narrower window, so this allows for a busy machine."""


class Asker:
    def __init__(self, standing: Standing, tree: Tree, enabled: bool) -> None:
        self._enabled = enabled
        self._standing = standing
        self._tree = tree
        self._screen: Lines | Page | None = None
        self._is_paused = False
        self._redrawing: asyncio.Task[None] | None = None
        self.no: No | None = None
        """The last question's answer, if it was to stop."""

    @property
    def covered_screen(self) -> bool:
        """The command draws its own screen, which a line from Brake would spoil."""
        return isinstance(self._screen, Page)

    def can_ask(self) -> bool:
        if self._enabled and self._standing.stop:
            with suppress(OSError), closing(Terminal()) as terminal:
                return terminal.is_ours()
        return False

    @asynccontextmanager
    async def asking(self) -> AsyncIterator[None]:
        """The command must be stopped throughout. Afterwards the terminal is as it left it."""
        await _cancel(self._redrawing)
        self.no = self._screen = None
        self._is_paused = True
        task = asyncio.create_task(self._ask_when_possible()) if self._enabled else None
        try:
            yield
        finally:
            # On a closed terminal, the task's clean-up raises OSError in place of the cancellation.
            self._is_paused = False
            await _cancel(task)

    def redraw(self) -> None:
        """Call once the command is running again."""
        if self._screen and self._screen.needs_redraw:
            self._redrawing = asyncio.create_task(_narrow_for_a_while())

    async def _ask_when_possible(self) -> None:
        """A job in the background only waits, until `fg`."""
        while self._is_paused:
            if self.can_ask():
                with suppress(OSError):
                    self.no = await self._ask()
                    return
            await asyncio.sleep(_LOOK_SECONDS)

    async def _ask(self) -> No:
        with closing(Terminal()) as terminal, terminal.borrowed() as takes_keys:
            screen = self._screen = Page(terminal) if takes_keys and not terminal.is_dumb else Lines(terminal)
            async with _opened(screen):
                interrupted = await Dialogue(terminal, screen, self._standing, self._tree).until_no()
        return "refuse" if takes_keys else "interrupt" if interrupted else "exit"


async def _cancel(task: asyncio.Task[None] | None) -> None:
    if task:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def _narrow_for_a_while() -> None:
    with suppress(OSError), closing(Terminal()) as terminal, terminal.narrowed():
        await asyncio.sleep(_NARROW_SECONDS)


@asynccontextmanager
async def _opened(screen: Lines | Page) -> AsyncIterator[None]:
    """Opening is never cancelled, since there is no way back from half of it."""
    opening = asyncio.create_task(screen.open())
    try:
        await asyncio.shield(opening)
        yield
    finally:
        await opening
        await screen.close()

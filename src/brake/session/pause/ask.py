"""`--on-cap ask`: puts the question to whoever is at the terminal, for as long as a pause lasts.

A yes only raises the cap. The pauser sees that as it would any other raise, and then cancels the question.
An answer counts if it was typed after the question was shown, and none of the command ran meanwhile.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from typing import Literal

from brake.admin.session_state import SessionStop
from brake.core.errors import BrakeError
from brake.core.money import usd
from brake.session.pause.ask_keys import BACKSPACE, CTRL_C, CTRL_D, CTRL_U, ENTER
from brake.session.pause.ask_question import LONGEST_ANSWER, Question
from brake.session.pause.ask_screen import Lines, Page
from brake.session.pause.ask_terminal import Terminal
from brake.session.pause.standing import Standing
from brake.session.pause.tree import Tree

No = Literal["refuse", "exit", "interrupt"]
"""An interactive agent only loses its turn. Any other command is ended, as by `exit` or by Ctrl-C."""

_LOOK_SECONDS = 0.2
_NARROW_SECONDS = 3.0
"""Nothing tells when the agent has seen the narrower window, so this allows for a busy machine."""
_STIRRED = "The command ran while you typed, so that was not taken as your answer."


class Asker:
    def __init__(self, standing: Standing, tree: Tree, enabled: bool) -> None:
        self._enabled = enabled
        self._standing = standing
        self._tree = tree
        self._screen: Lines | Page | None = None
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
        task = asyncio.create_task(self._ask_when_possible())
        try:
            yield
        finally:
            await _cancel(task)

    def redraw(self) -> None:
        """Call once the command is running again."""
        if self._screen and self._screen.needs_redraw:
            self._redrawing = asyncio.create_task(_narrow_for_a_while())

    async def _ask_when_possible(self) -> None:
        """A job in the background only waits, until `fg`."""
        while self._enabled and self.no is None:
            if self.can_ask():
                with suppress(OSError), closing(Terminal()) as terminal, terminal.borrowed() as takes_keys:
                    screen = Page(terminal) if takes_keys and not terminal.is_dumb else Lines(terminal)
                    self._screen = screen
                    async with _opened(screen):
                        interrupted = await _Dialogue(terminal, screen, self._standing, self._tree).until_no()
                    self.no = "refuse" if takes_keys else "interrupt" if interrupted else "exit"
            if self.no is None:
                await asyncio.sleep(_LOOK_SECONDS)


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


class _Dialogue:
    def __init__(self, terminal: Terminal, screen: Lines | Page, standing: Standing, tree: Tree) -> None:
        self._terminal = terminal
        self._screen = screen
        self._standing = standing
        self._tree = tree
        self._lines: list[str] = []

    async def until_no(self) -> bool:
        """Asks about each cause in turn. Returns whether the no was Ctrl-C."""
        while True:
            if (stop := self._standing.stop) and (no := await self._ask(stop)):
                return no == CTRL_C
            while self._stands(stop):  # The pauser has yet to see the raise.
                if await self._terminal.key(_LOOK_SECONDS) == CTRL_C:
                    return True

    async def _ask(self, stop: SessionStop) -> str | None:
        """The answer if it was no. None once the cap is raised, or the cause has changed."""
        question = Question(stop, stop.type == "budget_exceeded" and await self._standing.may_raise())
        remark: list[str] = []
        while self._stands(stop):
            await self._show([*question.lines, *remark])
            if not await self._terminal.wait_for_quiet():
                return CTRL_C
            before = await asyncio.to_thread(self._tree.activity)
            await self._terminal.exchange(self._screen.drawing(self._lines, question.prompt))
            answer = await self._read_line(question)
            if answer is None or answer in (CTRL_C, CTRL_D):
                return answer
            try:
                amount = question.amount(answer)
            except ValueError as problem:
                remark = [str(problem)]
                continue
            if await asyncio.to_thread(self._tree.activity) != before:
                remark = [_STIRRED]
            elif amount is None:
                return answer
            elif failure := await self._add(stop, amount):
                remark = [failure]
            else:
                await self._show([*question.lines, f"Added {usd(amount)}."])
                break
        return None

    async def _add(self, stop: SessionStop, amount: int) -> str:
        """Says why, if it did not work."""
        try:
            await self._standing.raise_cap(stop, amount)
        except BrakeError as error:
            return f"The raise failed: {error.message.removeprefix('brake: ')}"
        except TimeoutError:
            return "The raise got no reply. If it went through, the run will go on by itself."
        return ""

    async def _read_line(self, question: Question) -> str | None:
        typed = ""
        while self._stands(question.stop):
            key = await self._terminal.key(_LOOK_SECONDS)
            if key in (CTRL_C, CTRL_D):
                return key
            if key == ENTER:
                return typed
            if key in (BACKSPACE, CTRL_U):
                typed = typed[:-1] if key == BACKSPACE else ""
            elif key and key.isprintable() and len(typed) <= LONGEST_ANSWER:
                typed += key
            # With no key too, since the window may have been resized.
            await self._terminal.write(self._screen.drawing(self._lines, question.prompt + typed))
        return None

    async def _show(self, lines: list[str]) -> None:
        self._lines = lines
        await self._terminal.write(self._screen.drawing(lines, ""))

    def _stands(self, asked: SessionStop | None) -> bool:
        return _identity(self._standing.stop) == _identity(asked)


def _identity(stop: SessionStop | None) -> object:
    """What others spend under the same cap does not make it a new question."""
    return stop and (stop.type, stop.scope, stop.waits_for, stop.resets_at)

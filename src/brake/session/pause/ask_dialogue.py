"""Asks until the answer is no, and raises the cap for each yes.

An answer counts only if it was typed after the prompt was shown, and none of the command ran meanwhile.
"""

import asyncio

from brake.admin.session_state import SessionStop
from brake.core.errors import BrakeError
from brake.core.money import usd
from brake.session.pause.ask_keys import BACKSPACE, CTRL_C, CTRL_D, CTRL_U, ENTER
from brake.session.pause.ask_question import LONGEST_ANSWER, Question
from brake.session.pause.ask_screen import Lines, Page
from brake.session.pause.ask_terminal import Terminal
from brake.session.pause.standing import Standing
from brake.session.pause.tree import Tree

_LOOK_SECONDS = 0.2
_STIRRED = "The command ran while you typed, so that was not taken as your answer."


class Dialogue:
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
            return f"The raise failed: {error.cause}"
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

"""Where the question is drawn: below a command's output, or on a page over an agent's screen.

Brake never sees what the command writes, so it cannot put back a mode that it changes. It changes none
but the choice of screen: it places each line itself, which needs no scroll region, and draws its own cursor.
"""

import os
import textwrap
from collections.abc import Sequence

from brake.core.text import printable
from brake.session.pause.ask_keys import Report
from brake.session.pause.ask_terminal import Terminal

# The command may have been stopped inside a sequence, or in a frame that the terminal is holding back.
_INTERRUPT = "\x18\x1b[?2026l"
_ALTERNATE, _MAIN, _IS_IT_ALTERNATE = "\x1b[?1049h", "\x1b[?1049l", "\x1b[?1049$p"
_ON_ALTERNATE = Report("?1049;1$", "y")
_ON_MAIN = Report("?1049;2$", "y")
_CLEAR = "\x1b[m\x1b[H\x1b[J"
_TOP_RIGHT = "\x1b[1;9999H"
_USUAL_SIZE = (24, 80)


class Lines:
    """For a command that prints lines, where the question can stay as part of the record."""

    needs_redraw = False

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._shown: Sequence[str] = ()
        self._last = ""

    async def open(self) -> None:
        pass

    def drawing(self, lines: Sequence[str], entry: str) -> str:
        """What to write so that the terminal shows `lines`, and below them the line being typed."""
        change = ""
        if lines != self._shown or (self._last and not entry):
            news = [line for line in lines if line not in self._shown] if lines[0] in self._shown else lines
            change = "\r\n" + "".join(f"{printable(line, 4000)}\r\n" for line in news)
            self._last = ""
        kept = min(len(self._last), len(entry))  # A line only grows or shrinks at its end.
        change += "\b \b" * (len(self._last) - kept) + entry[kept:]
        self._shown, self._last = lines, entry
        return change

    async def close(self) -> None:
        if self._last:
            await self._terminal.write("\r\n")


class Page:
    """The alternate screen. The terminal itself keeps the main one, and brings it back as it was."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._way_back = ""
        self._drawn: object = None
        self.needs_redraw = False
        """Whether the agent was on the alternate screen itself, so that the question replaced its picture."""

    async def open(self) -> None:
        # Apple's Terminal prints the last letter of this query.
        query = "" if os.environ.get("TERM_PROGRAM") == "Apple_Terminal" else _IS_IT_ALTERNATE
        reports = await self._terminal.exchange(_INTERRUPT + query)
        to_cursor = f"\x1b[{reports[-1].body}H" if reports else ""
        if _ON_ALTERNATE in reports:
            self.needs_redraw, entering = True, ""
        elif _ON_MAIN in reports or not reports:
            entering = _ALTERNATE
        else:
            self.needs_redraw = await self._left_alternate()
            entering = _ALTERNATE if self.needs_redraw else to_cursor + _ALTERNATE
        self._way_back = _CLEAR + (to_cursor if self.needs_redraw else _MAIN)
        await self._terminal.write(entering)

    async def _left_alternate(self) -> bool:
        """Finds out which screen was on, in a terminal that does not say. Afterwards the main one is.

        A trip to the alternate screen and back keeps the cursor, unless it began there: then the cursor
        goes to where it was when the agent left the main one.
        """
        start = await self._terminal.exchange(_TOP_RIGHT)
        end = await self._terminal.exchange(_ALTERNATE + _MAIN)
        return start[-1:] != end[-1:]

    def drawing(self, lines: Sequence[str], entry: str) -> str:
        """As `Lines.drawing`."""
        rows, columns = size if all(size := self._terminal.size()) else _USUAL_SIZE
        width = max(columns - 3, 1)
        wrapped = [
            part
            for line in ("", *lines, "", f"{entry}_" if entry else "")
            for part in textwrap.wrap(printable(line, 4000), width, break_on_hyphens=False) or [""]
        ]
        placed = (f"\x1b[{row};2H{line}" for row, line in enumerate(wrapped[-rows:], 1))
        page = _CLEAR + "".join(placed) + "\b"
        is_new, self._drawn = (page, size) != self._drawn, (page, size)
        return page if is_new else ""

    async def close(self) -> None:
        await self._terminal.write(self._way_back)

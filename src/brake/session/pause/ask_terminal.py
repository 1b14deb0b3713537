"""The terminal that Brake shares with a paused command: borrowing it, and reading and writing it.

Every method raises `OSError` once the terminal has closed, or has gone to another job.
"""

import asyncio
import errno
import fcntl
import os
import struct
import termios
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from tty import CC, IFLAG, LFLAG

from brake.session.pause.ask_keys import CTRL_C, Keys, Report

QUIET_SECONDS = 0.7
"""Longer than the gap between two keys of someone who is typing."""
_REPLY_SECONDS = 3.0
_POLL_SECONDS = 0.03  # macOS cannot watch /dev/tty for input.
_WHERE_IS_THE_CURSOR = "\x1b[6n"
_SIZE = struct.Struct("HHHH")


class Terminal:
    def __init__(self) -> None:
        self._fd = os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        self._keys = Keys()
        self._events: deque[str | Report] = deque()
        self._heard_at = 0.0
        self.is_dumb = os.environ.get("TERM", "") in ("", "dumb")
        self._replies = not self.is_dumb

    def close(self) -> None:
        os.close(self._fd)

    def is_ours(self) -> bool:
        """Whether this job is in the foreground."""
        return os.tcgetpgrp(self._fd) == os.getpgrp()

    @contextmanager
    def borrowed(self) -> Iterator[bool]:
        """Takes each key as it comes, Ctrl-C too. Yields whether the command was doing so as well."""
        self._check_foreground()
        with _as_os_error():
            saved, modes = termios.tcgetattr(self._fd), termios.tcgetattr(self._fd)
            modes[IFLAG] &= ~(termios.IXON | termios.IGNCR | termios.ICRNL | termios.ISTRIP)
            modes[LFLAG] &= ~(termios.ICANON | termios.ECHO | termios.ISIG | termios.IEXTEN)
            modes[CC][termios.VMIN], modes[CC][termios.VTIME] = 1, 0
            try:
                termios.tcsetattr(self._fd, termios.TCSANOW, modes)
                self._discard_input()
                yield not saved[LFLAG] & termios.ICANON
            finally:
                if self.is_ours():
                    self._discard_input()
                    termios.tcsetattr(self._fd, termios.TCSANOW, saved)

    def size(self) -> tuple[int, int]:
        """Rows and columns, which are 0 where nothing has set them."""
        rows, columns, _, _ = _SIZE.unpack(fcntl.ioctl(self._fd, termios.TIOCGWINSZ, bytes(_SIZE.size)))
        return rows, columns

    @contextmanager
    def narrowed(self) -> Iterator[None]:
        """Agents draw their whole screen again only for a size that differs from the last."""
        rows, columns = self.size()
        narrower = (rows, max(columns - 1, 0))
        with _as_os_error():
            termios.tcsetwinsize(self._fd, narrower)
            try:
                yield
            finally:
                if self.size() == narrower:  # Else the window has really been resized.
                    termios.tcsetwinsize(self._fd, (rows, columns))

    async def write(self, text: str) -> None:
        data, deadline = text.encode(errors="replace"), time.monotonic() + _REPLY_SECONDS
        while data:
            self._check_foreground()
            try:
                data = data[os.write(self._fd, data) :]
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(_POLL_SECONDS)

    async def key(self, seconds: float) -> str | None:
        deadline = time.monotonic() + seconds
        while isinstance(event := await self._next(deadline), Report):
            pass
        return event

    async def wait_for_quiet(self) -> bool:
        """Drops keys until none has come for a moment. False if one was Ctrl-C."""
        while key := await self.key(QUIET_SECONDS):
            if key == CTRL_C:
                return False
        return True

    async def exchange(self, text: str) -> list[Report]:
        """Writes `text`, and drops every key that was typed before the terminal showed it.

        Returns the terminal's reports since, which end with the cursor's position, or none at all.
        """
        self._discard_input()
        await self.write(text + _WHERE_IS_THE_CURSOR * self._replies)
        reports: list[Report] = []
        deadline = time.monotonic() + _REPLY_SECONDS
        while self._replies and not (reports and reports[-1].final == "R"):
            event = await self._next(deadline)
            self._replies = event is not None
            if isinstance(event, Report):
                reports.append(event)
        return reports if self._replies else []

    async def _next(self, deadline: float) -> str | Report | None:
        while not self._events:
            await asyncio.sleep(_POLL_SECONDS)
            self._check_foreground()
            now = time.monotonic()
            try:
                data = os.read(self._fd, 65536)
            except BlockingIOError:
                if now - self._heard_at > QUIET_SECONDS / 2:
                    self._keys.went_quiet()
            else:
                if not data:
                    raise OSError(errno.EIO, "the terminal has closed")
                self._heard_at = now
                self._events.extend(self._keys.feed(data))
            if now > deadline and not self._events:
                return None
        return self._events.popleft()

    def _discard_input(self) -> None:
        self._events.clear()
        with _as_os_error():
            termios.tcflush(self._fd, termios.TCIFLUSH)

    def _check_foreground(self) -> None:
        if not self.is_ours():
            raise OSError(errno.EIO, "another job has the terminal")


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except termios.error as problem:
        raise OSError(*problem.args) from None

"""Plain non-blocking sockets, and reading from one without taking more than was asked for."""

import asyncio
import re
import socket
from contextlib import suppress

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_END_OF_LINE = re.compile(rb"\n")
_HANG_UP_SECONDS = 2


def pair() -> tuple[socket.socket, socket.socket]:
    ends = socket.socketpair()
    for end in ends:
        end.setblocking(False)
    return ends


async def peek(connection: socket.socket, size: int) -> bytes:
    """Up to `size` bytes, which stay in the socket. Empty at the end of the stream."""
    while True:
        try:
            return connection.recv(size, socket.MSG_PEEK)
        except BlockingIOError:
            await readable(connection)


async def readable(connection: socket.socket) -> None:
    loop, ready, descriptor = asyncio.get_running_loop(), asyncio.Event(), connection.fileno()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)


async def receive(connection: socket.socket, size: int) -> bytes:
    """It always yields, so that a fast sender cannot keep the loop to itself."""
    while True:
        await readable(connection)
        with suppress(BlockingIOError):
            return connection.recv(size)


async def send(connection: socket.socket, data: bytes) -> None:
    if data:
        await asyncio.get_running_loop().sock_sendall(connection, data)


async def discard(connection: socket.socket) -> None:
    """Reads to the end of the stream."""
    while await receive(connection, 64 * 1024):
        pass


def stop_reading(connection: socket.socket) -> None:
    """Whoever is reading it sees the end of the stream."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


async def hang_up(connection: socket.socket) -> None:
    """Closing a socket with unread bytes resets it, and the peer might lose what it was sent."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_WR)
        async with asyncio.timeout(_HANG_UP_SECONDS):
            await discard(connection)


async def read_head(connection: socket.socket, limit: int) -> bytes:
    """Reads to the blank line. Raises `EOFError` if it is cut short, and `ValueError` past `limit`."""
    return await _read_to(_END_OF_HEAD, connection, limit)


async def read_line(connection: socket.socket, limit: int) -> bytes:
    """Raises as `read_head` does."""
    return await _read_to(_END_OF_LINE, connection, limit)


async def _read_to(ending: re.Pattern[bytes], connection: socket.socket, limit: int) -> bytes:
    text = bytearray()
    while len(text) < limit:
        piece = await peek(connection, limit - len(text))
        if not piece:
            raise EOFError
        tail = text[-2:]
        end = ending.search(tail + piece)
        text += connection.recv(end.end() - len(tail) if end else len(piece))
        if end:
            return bytes(text)
    raise ValueError("too long")

"""Plain non-blocking sockets, and reading from one without taking more than was asked for."""

import asyncio
import re
import socket

_END_OF_HEAD = re.compile(rb"\n\r?\n")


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


async def read_head(connection: socket.socket, limit: int) -> bytes:
    """Reads to the blank line. Raises `EOFError` if it is cut short, and `ValueError` past `limit`."""
    head = bytearray()
    while len(head) < limit:
        piece = await peek(connection, limit - len(head))
        if not piece:
            raise EOFError
        tail = head[-2:]
        end = _END_OF_HEAD.search(tail + piece)
        head += connection.recv(end.end() - len(tail) if end else len(piece))
        if end:
            return bytes(head)
    raise ValueError("the head is too long")

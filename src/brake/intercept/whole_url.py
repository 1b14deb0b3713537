"""Carries one request that names a whole URL, and its reply.

Nothing after that request goes on. The client's next one would hold the session's credential, and might be
for a host that has not been admitted.
"""

import asyncio
import re
import socket
from contextlib import suppress

from brake.core.outer_proxy import OuterProxy
from brake.intercept import sockets, tunnel
from brake.intercept.dial import declined
from brake.intercept.request import MOST_HEAD_BYTES, Refusal, Request, status_of

_PIECE_BYTES = 256 * 1024
_CHUNK_SIZE = re.compile(rb"([0-9a-fA-F]{1,15})(?:;[^\r\n]*)?\r\n")
_PERSISTENCE = re.compile(rb"^(?:(?:proxy-)?connection|keep-alive):.*\n", re.IGNORECASE | re.MULTILINE)


async def exchange(
    client: socket.socket, server: socket.socket, asked: Request, proxy: OuterProxy | None = None
) -> None:
    """`proxy` is the user's own, if `server` leads to it. Raises `Refusal` if no reply comes."""
    await sockets.send(server, asked.onward(proxy.headers if proxy else None))
    sending = asyncio.create_task(_send_body(client, server, asked))
    try:
        status, head = await _final_head(client, server, asked)
        if status == 407 and proxy:
            raise declined(proxy, status)
        if status != 101:
            head = _PERSISTENCE.sub(b"", head).rstrip(b"\r\n") + b"\r\nConnection: close\r\n\r\n"
        await sockets.send(client, head)
        if status != 101:
            await tunnel.pour(server, client)
    finally:
        sending.cancel()
        await asyncio.wait([sending])
    if status == 101 and asked.header("upgrade"):
        await tunnel.carry(client, server)
    else:
        await sockets.hang_up(client)


async def _final_head(client: socket.socket, server: socket.socket, asked: Request) -> tuple[int, bytes]:
    """Passes on the replies that come before it, such as 100 Continue."""
    with suppress(OSError, EOFError, ValueError):
        while status := status_of(head := await sockets.read_head(server, MOST_HEAD_BYTES)):
            if status >= 200 or status == 101:
                return status, head
            await sockets.send(client, head)
    raise Refusal(502, f"{asked.host} gave no HTTP answer.", "Check the address and its port.")


async def _send_body(client: socket.socket, server: socket.socket, asked: Request) -> None:
    """Then waits for the client to hang up, and tells the server."""
    with suppress(OSError, EOFError, ValueError):
        if asked.header("transfer-encoding"):
            await _send_chunks(client, server)
        else:
            await _copy(client, server, int(asked.header("content-length") or 0))
        if asked.header("upgrade"):
            return  # What follows belongs to the next protocol, if the server agrees to it.
        await sockets.discard(client)
    with suppress(OSError):
        server.shutdown(socket.SHUT_WR)


async def _send_chunks(client: socket.socket, server: socket.socket) -> None:
    """Frames each chunk anew, so that the server sees the body end where Brake does. Trailers are dropped."""
    while found := _CHUNK_SIZE.fullmatch(await sockets.read_line(client, MOST_HEAD_BYTES)):
        size = int(found[1], 16)
        await sockets.send(server, b"%x\r\n" % size)
        await _copy(client, server, size)
        await sockets.send(server, b"\r\n")
        if not size:
            return
        await sockets.read_line(client, 2)
    raise ValueError("not a chunk")


async def _copy(source: socket.socket, sink: socket.socket, size: int) -> None:
    while size:
        piece = await sockets.receive(source, min(size, _PIECE_BYTES))
        if not piece:
            raise EOFError
        await sockets.send(sink, piece)
        size -= len(piece)

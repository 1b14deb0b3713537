"""An HTTPS proxy that answers every CONNECT itself, as `upstream` behind TLS, so that no name is looked up.

Each text event of a stream is the time at which it was written. A second port serves an endless download.
"""

import asyncio
import socket
import ssl
import sys
import threading
import time
from contextlib import suppress

import uvloop

from bench import upstream

_PIECE = bytes(1024 * 1024)


class Provider(upstream.Connection):
    def event(self, number):
        return super().event(number).replace(b"a few more words ", b"@%016d" % (time.monotonic_ns() // 1000))


async def _answer(client, context):
    loop, head = asyncio.get_running_loop(), b""
    while not head.endswith(b"\r\n\r\n"):
        if not (piece := await loop.sock_recv(client, 4096)):
            return client.close()
        head += piece
    await loop.sock_sendall(client, b"HTTP/1.1 200 OK\r\n\r\n")
    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    await loop.connect_accepted_socket(Provider, client, ssl=context)


async def _provide(port, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    listener = socket.create_server(("127.0.0.1", port), backlog=1024)
    listener.setblocking(False)
    async with asyncio.TaskGroup() as tasks:
        while True:
            client, _ = await asyncio.get_running_loop().sock_accept(listener)
            tasks.create_task(_answer(client, context))


def _serve_downloads(listener):
    while True:
        with listener.accept()[0] as client, suppress(OSError):
            while True:
                client.sendall(_PIECE)


if __name__ == "__main__":
    downloads = socket.create_server(("127.0.0.1", int(sys.argv[2])))
    threading.Thread(target=_serve_downloads, args=[downloads], daemon=True).start()
    uvloop.run(_provide(int(sys.argv[1]), sys.argv[3]))

"""A bare HTTP client on one connection. A general one would take more CPU for a call than Brake does."""

import asyncio
import re

BROKEN = (OSError, EOFError, RuntimeError)  # uvloop raises the last for a write to a closed connection.
_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
_LAST_CHUNK = b"0\r\n\r\n"


class Connection:
    def __init__(self, reader, writer, host):
        self._reader, self._writer, self._host = reader, writer, host

    @classmethod
    async def to(cls, port):
        return cls(*await asyncio.open_connection("127.0.0.1", port, limit=1 << 24), f"127.0.0.1:{port}")

    async def tunnel(self, host, credential, trust):
        """From here on it speaks TLS to `host`, through the proxy that it is connected to."""
        self._host = host
        status = await self.send("CONNECT", f"{host}:443", {"Proxy-Authorization": f"Basic {credential}"})
        if status != 200:
            raise ConnectionError(f"the proxy answered {status}")
        await self._writer.start_tls(trust, server_hostname=host)

    async def send(self, method, path, headers, body=b""):
        """Returns the reply's status, once its headers have come."""
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        length = f"Content-Length: {len(body)}\r\n" if body else ""
        head = f"{method} {path} HTTP/1.1\r\nHost: {self._host}\r\n{lines}{length}\r\n"
        self._writer.write(head.encode() + body)
        self._head = await self._reader.readuntil(b"\r\n\r\n")
        return int(self._head[9:12])

    async def read_some(self):
        await self._reader.read(1)

    async def read(self):
        """The body, with the sizes of its chunks left in."""
        if length := _LENGTH.search(self._head):
            return await self._reader.readexactly(int(length[1]))
        return await self._reader.readuntil(_LAST_CHUNK)

    def close(self):
        self._writer.transport.abort()

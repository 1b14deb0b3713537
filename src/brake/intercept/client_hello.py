"""What a TLS client says in the clear: the host that it wants, and the protocols that it speaks."""

import asyncio
import socket
from typing import NamedTuple

from brake.intercept import sockets

_RECORD_TYPES = range(20, 25)
_HANDSHAKE, _CLIENT_HELLO = 22, 1
_SERVER_NAME, _ALPN = 0, 16
_MOST_BYTES = 32 * 1024
_MOST_SECONDS = 30


class ClientHello(NamedTuple):
    name: str
    """In lower case, and empty if the client gave none."""
    protocols: tuple[str, ...]

    @property
    def only_http2(self) -> bool:
        return "h2" in self.protocols and "http/1.1" not in self.protocols


async def peek(connection: socket.socket) -> ClientHello | None:
    """Consumes nothing. None if the client does not speak TLS. Raises `ValueError` for a broken hello."""
    data = await sockets.peek(connection, _MOST_BYTES)
    if not data or data[0] not in _RECORD_TYPES:
        return None
    # A socket with unread bytes is always readable, so the rest of a hello can only be polled for.
    pause = waited = 0.001
    while (message := _first_message(data)) is None:
        if len(data) == _MOST_BYTES or waited > _MOST_SECONDS:
            raise ValueError("the hello does not end")
        await asyncio.sleep(pause)
        waited, pause = waited + pause, min(pause * 2, 0.25)
        data = await sockets.peek(connection, _MOST_BYTES)
    return _parse(message)


def _first_message(data: bytes) -> bytes | None:
    """A hello may be spread over several records. None until all of it is there."""
    records, message = _Fields(data), bytearray()
    while len(message) < 4 or len(message) < 4 + int.from_bytes(message[1:4]):
        try:
            kind, fragment = records.take(3)[0], records.sized(2)
        except ValueError:
            return None
        if kind != _HANDSHAKE or not fragment:  # Some servers would skip it, and read a hello behind it.
            raise ValueError("not a handshake")
        message += fragment
    return bytes(message)


def _parse(message: bytes) -> ClientHello:
    outer = _Fields(message)
    if outer.take(1)[0] != _CLIENT_HELLO:
        raise ValueError("not a hello")
    hello = _Fields(outer.sized(3))
    hello.take(2 + 32)  # The version and the random bytes.
    for width in (1, 2, 1):  # The session id, the ciphers and the compression methods.
        hello.sized(width)
    listed, extensions = _Fields(hello.sized(2) if hello else b""), {}
    while listed:
        kind = int.from_bytes(listed.take(2))
        if kind in extensions:  # The server might heed the other one.
            raise ValueError("an extension is repeated")
        extensions[kind] = _Fields(listed.sized(2))
    name, protocols = "", []
    if _SERVER_NAME in extensions:
        names = _Fields(extensions[_SERVER_NAME].sized(2))
        names.take(1)
        name = names.sized(2).decode("ascii").lower().removesuffix(".")
        if names:
            raise ValueError("more than one name")
    offered = _Fields(extensions[_ALPN].sized(2) if _ALPN in extensions else b"")
    while offered:
        protocols.append(offered.sized(1).decode("latin-1"))
    return ClientHello(name, tuple(protocols))


class _Fields:
    """Takes fields off the front. It is false once they have all been taken."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def __bool__(self) -> bool:
        return self._at < len(self._data)

    def take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if self._at > len(self._data):
            raise ValueError("cut short")
        return self._data[start : self._at]

    def sized(self, width: int) -> bytes:
        return self.take(int.from_bytes(self.take(width)))

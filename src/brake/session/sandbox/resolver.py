"""The locked sandbox's DNS. No query leaves the machine.

Each name that may be reached gets a made-up address of its own. The address of a later connection thus
tells which host was meant, whatever the protocol. Any other name does not exist.
"""

import asyncio
import re
import struct
from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network
from typing import Any

# Reserved for benchmarks (RFC 2544). Not loopback, which clients that guard against forged requests refuse.
ADDRESSES = IPv4Network("198.18.0.0/15")
MOST_NAMES = 10_000

_HEADER = struct.Struct("!6H")
_LABEL = re.compile(rb"[a-z0-9_-]{1,63}")
_LONGEST_NAME = 253
_IS_REPLY, _OPCODE, _RECURSION_DESIRED, _RECURSION_AVAILABLE = 0x8000, 0x7800, 0x0100, 0x0080
_OK, _SERVER_FAILURE, _NO_SUCH_NAME = 0, 2, 3
_INTERNET_A = b"\0\1\0\1"
_THE_NAME_ASKED = b"\xc0\x0c"
_TTL_SECONDS = 3600


class Resolver(asyncio.DatagramProtocol):
    def __init__(self, reaches: Callable[[str], bool]) -> None:
        self._reaches = reaches
        self._addresses: dict[str, IPv4Address] = {}
        self.names: dict[IPv4Address, str] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport: Any = transport  # The stubs of a datagram transport lack get_write_buffer_size.

    def datagram_received(self, data: bytes, addr: Any) -> None:
        if (reply := self.answer(data)) and not self._transport.get_write_buffer_size():
            self._transport.sendto(reply, addr)

    def answer(self, query: bytes) -> bytes | None:
        """None for anything but a query with one question."""
        try:
            number, flags, questions, *_ = _HEADER.unpack_from(query)
            labels, end = _question(query)
        except (struct.error, IndexError):
            return None
        if flags & (_IS_REPLY | _OPCODE) or questions != 1 or end > len(query):
            return None
        code, record = self._look_up(labels, query[end - 4 : end])
        flags = _IS_REPLY | _RECURSION_AVAILABLE | flags & _RECURSION_DESIRED | code
        return _HEADER.pack(number, flags, 1, bool(record), 0, 0) + query[_HEADER.size : end] + record

    def _look_up(self, labels: list[bytes], kind: bytes) -> tuple[int, bytes]:
        name = b".".join(labels).decode("latin-1")
        is_host = 0 < len(name) <= _LONGEST_NAME and all(map(_LABEL.fullmatch, labels))
        if not is_host or labels[-1] == b"arpa" or not self._reaches(name):
            return _NO_SUCH_NAME, b""
        if kind != _INTERNET_A:
            return _OK, b""
        if name not in self._addresses:
            if len(self.names) >= MOST_NAMES:
                return _SERVER_FAILURE, b""
            address = self._addresses[name] = ADDRESSES[len(self.names) + 2]
            self.names[address] = name
        packed = self._addresses[name].packed
        return _OK, _THE_NAME_ASKED + kind + struct.pack("!IH", _TTL_SECONDS, len(packed)) + packed


def _question(query: bytes) -> tuple[list[bytes], int]:
    """The labels of the first question's name, and where that question ends."""
    labels, at = [], _HEADER.size
    while size := query[at]:
        labels.append(query[at + 1 : at + 1 + size].lower())
        at += 1 + size
    return labels, at + 5

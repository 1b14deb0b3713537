"""What a client asks of the proxy port, and how it is refused."""

import asyncio
import re
import socket
from base64 import b64decode
from hmac import compare_digest
from http import HTTPStatus
from typing import NamedTuple

from brake.intercept import hosts, sockets

MOST_HEAD_BYTES = 64 * 1024
HEAD_SECONDS = 60
USER = "brake"
ESTABLISHED = b"HTTP/1.1 200 Connection established\r\n\r\n"

_REQUEST_LINE = re.compile(r"([A-Z-]{1,20}) ([!-~\x80-\xff]+) (HTTP/1\.[01])")
_HEADER = re.compile(r"([!#-'*+.0-9A-Z^-z|~-]+):([^\0\r]*)")
_URL = re.compile(r"(https?)://(?:[^/?#]*@)?([^/?#]*)([^#]*).*", re.IGNORECASE)
_STATUS = re.compile(rb"HTTP/1\.[01] +([1-9][0-9]{2})")
_FRAMING = re.compile(r"|content-length:[0-9]{1,18}|transfer-encoding:chunked")
_PORTS = {"http": 80, "https": 443}


class Refusal(Exception):
    def __init__(self, status: int, cause: str, advice: str) -> None:
        super().__init__(cause)
        self.status, self.cause, self.advice = status, cause, advice

    def reply(self) -> bytes:
        """Most clients show only the status line of a refused CONNECT, so the cause is there too."""
        cause = re.sub("[^ -~]", "?", self.cause)
        body = f"brake: {self.cause} {self.advice}\n".encode()
        lines = [
            f"HTTP/1.1 {self.status} brake: {cause}",
            "Content-Type: text/plain; charset=utf-8",
            f"Content-Length: {len(body)}",
            "Connection: close",
        ]
        if self.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            lines.append('Proxy-Authenticate: Basic realm="brake"')
        return _head(lines) + body


class Request(NamedTuple):
    """A CONNECT, or a request for a whole URL. A metered host's own requests are the opener's."""

    method: str
    host: str
    port: int
    headers: list[tuple[str, str]]
    scheme: str = ""
    """Empty for a CONNECT."""
    path: str = ""
    version: str = ""

    def header(self, wanted: str) -> str:
        return next((value for name, value in self.headers if name.lower() == wanted), "")

    def carries(self, credential: str) -> bool:
        scheme, _, encoded = self.header("proxy-authorization").partition(" ")
        try:
            login = b64decode(encoded)
        except ValueError:
            return False
        return scheme.lower() == "basic" and compare_digest(login, f"{USER}:{credential}".encode())

    def onward(self, to_proxy: dict[str, str] | None = None) -> bytes:
        """The head for the host itself, or for another proxy, given that proxy's headers.

        It asks to close the connection, because the client's next request may be for another host.
        """
        authority = hosts.join(self.host, None if self.port == _PORTS[self.scheme] else self.port)
        target = self.path if to_proxy is None else f"{self.scheme}://{authority}{self.path}"
        dropped = ("host", "connection", "keep-alive", "proxy-authorization", "proxy-connection")
        kept = [(name, value) for name, value in self.headers if name.lower() not in dropped]
        added = {"Connection": "Upgrade" if self.header("upgrade") else "close", **(to_proxy or {})}
        headers = (f"{name}: {value}" for name, value in (("Host", authority), *kept, *added.items()))
        return _head([f"{self.method} {target} {self.version}", *headers])


async def read(client: socket.socket) -> Request:
    """Raises `Refusal`, or `TimeoutError` for a spare connection on which nothing was ever sent."""
    first = b""
    try:
        async with asyncio.timeout(HEAD_SECONDS):
            first = await sockets.peek(client, 1)
            if first and not (first.isalpha() or first.isspace()):  # TLS and SOCKS send no blank line.
                raise _malformed("was not HTTP/1.1")
            head = await sockets.read_head(client, MOST_HEAD_BYTES)
    except ValueError:
        raise _malformed("had more than 64 KB of headers", 431) from None
    except TimeoutError:
        if not first:
            raise
        raise _malformed(f"was not complete after {HEAD_SECONDS} seconds", 408) from None
    return parse(head)


def parse(head: bytes) -> Request:
    """Raises `Refusal`, which quotes nothing of the request, as that may hold a secret."""
    first, *lines = re.split("\r?\n", head.decode("latin-1").strip("\r\n"))
    line = _REQUEST_LINE.fullmatch(first)
    fields = [_HEADER.fullmatch(text) for text in lines]
    if not line or not all(fields):
        raise _malformed("was not HTTP/1.1")
    headers = [(field[1], field[2].strip(" \t")) for field in fields if field]
    method, target, version = line.groups()
    if method == "CONNECT":
        return Request(method, *_address(target, None), headers)
    url = _URL.fullmatch(target)
    if not url:
        raise _malformed("was neither a CONNECT nor for a whole URL")
    lengths = (each for each in headers if each[0].lower() in ("content-length", "transfer-encoding"))
    if not _FRAMING.fullmatch(" ".join(map(":".join, lengths)).lower()):
        raise _malformed("did not give its body one clear length")
    scheme, path = url[1].lower(), url[3] if url[3].startswith("/") else f"/{url[3]}"
    return Request(method, *_address(url[2], _PORTS[scheme]), headers, scheme, path, version)


def status_of(head: bytes) -> int | None:
    """None if it is not the head of an HTTP reply."""
    found = _STATUS.match(head)
    return int(found[1]) if found else None


def _malformed(what: str, status: int = 400) -> Refusal:
    return Refusal(
        status,
        f"A request to the session's proxy {what}.",
        "Have the program use HTTPS_PROXY as an http:// proxy, or start the session with --no-intercept.",
    )


def _address(authority: str, default_port: int | None) -> tuple[str, int]:
    try:
        host, port = hosts.split(authority)
    except ValueError:
        raise _malformed("did not name a valid HOST:PORT") from None
    port = port or default_port
    if port is None or "*" in host:
        raise _malformed("did not name a valid HOST:PORT")
    return host, port


def _head(lines: list[str]) -> bytes:
    return "\r\n".join([*lines, "", ""]).encode("latin-1")

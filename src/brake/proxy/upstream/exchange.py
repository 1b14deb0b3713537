"""One request and its reply, on one connection.

This uses aiohttp's writer and parser without its client session, which costs a fifth of a small call's time,
sends a GET again after a dropped connection, and does not say whether a failed request had left.
"""

from aiohttp import StreamReader
from aiohttp.http import RawResponseMessage, StreamWriter
from multidict import CIMultiDict, CIMultiDictProxy

from brake.proxy import header_limits
from brake.proxy.upstream.connections import Link, Origin, Pool

_BODILESS_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "DELETE"})


class Attempt:
    """One try at sending a request."""

    sent = False
    """A byte of the request may have left for the provider. This holds after a cancellation too."""


class Reply:
    """A reply whose head has come. Whoever gets it closes it."""

    __slots__ = ("_link", "content", "headers", "status")

    def __init__(self, link: Link, head: RawResponseMessage, content: StreamReader) -> None:
        self.status = head.code
        self.headers: CIMultiDictProxy[str] = head.headers
        self.content = content
        self._link: Link | None = link
        link.note_keep_alive(head.headers.get("Keep-Alive"))
        content.on_eof(self.close)

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "").partition(";")[0].strip().lower()

    def close(self) -> None:
        """Hangs up, unless the whole reply has come, in which case its connection is kept for another."""
        if self._link is not None:
            link, self._link = self._link, None
            link.release()


async def exchange(
    pool: Pool,
    origin: Origin,
    request: tuple[str, str, CIMultiDict[str], bytes],
    silence_seconds: float,
    attempt: Attempt,
) -> Reply:
    """`request` is a method, a target, headers and a body. Redirects are not followed."""
    method, target, given, body = request
    headers = origin.headers.copy()
    if "Accept-Encoding" in given:  # Only where its caller has signed it.
        del headers["Accept-Encoding"]
    headers.extend(given)
    if body or method not in _BODILESS_METHODS:
        headers["Content-Length"] = str(len(body))
    link = pool.take(origin) or await pool.connect(origin)
    protocol = link.protocol
    try:
        protocol.set_response_params(
            skip_payload=method == "HEAD",
            read_until_eof=True,
            read_timeout=silence_seconds,
            max_line_size=header_limits.MAX_BYTES,
            max_field_size=header_limits.MAX_BYTES,
            max_headers=header_limits.MAX_COUNT,
        )
        writer = StreamWriter(protocol, pool.loop)
        await writer.write_headers(f"{method} {origin.target_start}{target} HTTP/1.1", headers)
        attempt.sent = True
        # Not drained: a server may refuse a large body without reading it.
        await writer.write(body, drain=False)
        writer.set_eof()
        protocol.start_timeout()
        head, content = await protocol.read()
        while 100 <= head.code < 200 and head.code != 101:
            protocol.start_timeout()
            head, content = await protocol.read()
    except BaseException:
        link.close()
        raise
    return Reply(link, head, content)

"""Reads a request's body, within the limit before and after decompression, once there is room for it."""

import asyncio
import io
import sys
import zlib

from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.web import BaseRequest, RequestPayloadError

from brake.core.errors import BrakeError, invalid_request
from brake.proxy.ingress import room

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ENCODINGS = ("identity", "gzip", "deflate", "zstd")


async def read_body(request: BaseRequest, limit: int) -> bytes:
    encoding = ",".join(request.headers.getall("content-encoding", ())).strip().lower() or "identity"
    if encoding not in _ENCODINGS:
        raise invalid_request(f"the body's Content-Encoding is not one of {', '.join(_ENCODINGS)}.", 415)
    if encoding == "identity":
        return await read_raw(request, limit)
    space, small = _room(), min(limit, room.SMALL_BYTES)
    packed = await _read(request, space, limit, is_packed=True)
    if (body := _decompress(packed, encoding, small)) is None:
        if small < limit:
            await space.claim(request.protocol, limit)
        if (body := _decompress(packed, encoding, limit)) is None:
            raise _too_large(limit)
    space.shrink(request.protocol, len(body))
    return body


async def read_raw(request: BaseRequest, limit: int) -> bytes:
    space = _room()
    body = await _read(request, space, limit, is_packed=False)
    space.shrink(request.protocol, len(body))
    return body


def invite(request: BaseRequest) -> None:
    """Tells a client that waits for leave to send its body."""
    if "expect" in request.headers and request.transport is not None:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")


def release(request: BaseRequest) -> None:
    """Says that the body has been let go. The listener does so anyway when the request ends."""
    _room().shrink(request.protocol)


def _room() -> room.Room:
    return room.of_loop(asyncio.get_running_loop())


async def _read(request: BaseRequest, space: room.Room, limit: int, is_packed: bool) -> bytes:
    connection, content, length = request.protocol, request.content, request.content_length
    if (length or 0) > limit:
        raise _too_large(limit)
    if content.at_eof():
        return b""
    if length is None or is_packed:
        claimed = min(limit, room.SMALL_BYTES) if (length or 0) <= room.SMALL_BYTES else limit
    else:
        claimed = length
    await space.claim(connection, claimed)
    invite(request)
    body = io.BytesIO()
    try:
        if not content.is_eof():
            space.watch(connection, content)
        while not content.at_eof():
            body.write(await content.readany())
            if body.tell() > limit:
                raise _too_large(limit)
            if body.tell() > claimed:
                space.unwatch(connection)  # The wait is not the client's doing.
                await space.claim(connection, claimed := limit)
                space.watch(connection, content)
        return body.getvalue()
    except (ConnectionError, HttpProcessingError, RequestPayloadError):
        raise invalid_request("the body ended early.") from None
    finally:
        space.unwatch(connection)
        body.close()  # An error's traceback would keep it.


def _decompress(body: bytes, encoding: str, limit: int) -> bytes | None:
    """None if it comes to more than `limit`."""
    decoder = zstd.ZstdDecompressor() if encoding == "zstd" else zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        plain = decoder.decompress(body, limit + 1)
    except (zlib.error, zstd.ZstdError):
        raise invalid_request(f"the body is not valid {encoding}.") from None
    if len(plain) > limit:
        return None
    if not decoder.eof or decoder.unused_data:
        raise invalid_request(f"the body is not one whole {encoding} stream.")
    return plain


def _too_large(limit: int) -> BrakeError:
    return invalid_request(f"the body is over the limit of {limit >> 20} MB.", 413)

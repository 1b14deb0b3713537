"""Reads a request's body, within the limit before and after decompression."""

import io
import sys
import zlib

from aiohttp.http_exceptions import HttpProcessingError
from aiohttp.web import BaseRequest, RequestPayloadError

from brake.core.errors import BrakeError, invalid_request

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ENCODINGS = ("identity", "gzip", "deflate", "zstd")


async def read_body(request: BaseRequest, limit: int) -> bytes:
    encoding = ",".join(request.headers.getall("content-encoding", ())).strip().lower() or "identity"
    if encoding not in _ENCODINGS:
        raise invalid_request(f"the body's Content-Encoding is not one of {', '.join(_ENCODINGS)}.", 415)
    body = await read_raw(request, limit)
    return body if encoding == "identity" else _decompress(body, encoding, limit)


async def read_raw(request: BaseRequest, limit: int) -> bytes:
    if (request.content_length or 0) > limit:
        raise _too_large(limit)
    if "expect" in request.headers and request.transport is not None:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = io.BytesIO()
    try:
        while not request.content.at_eof():
            body.write(await request.content.readany())
            if body.tell() > limit:
                raise _too_large(limit)
    except (ConnectionError, HttpProcessingError, RequestPayloadError):
        raise invalid_request("the body ended early.") from None
    return body.getvalue()


def _decompress(body: bytes, encoding: str, limit: int) -> bytes:
    decoder = zstd.ZstdDecompressor() if encoding == "zstd" else zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        plain = decoder.decompress(body, limit + 1)
    except (zlib.error, zstd.ZstdError):
        raise invalid_request(f"the body is not valid {encoding}.") from None
    if len(plain) > limit:
        raise _too_large(limit)
    if not decoder.eof or decoder.unused_data:
        raise invalid_request(f"the body is not one whole {encoding} stream.")
    return plain


def _too_large(limit: int) -> BrakeError:
    return invalid_request(f"the body is over the limit of {limit >> 20} MB.", 413)

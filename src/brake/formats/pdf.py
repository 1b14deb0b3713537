"""The PDFs that a request carries. Their pages size its hold where the provider has no token counter."""

import base64
import io
import logging
import re

from msgspec import Raw

from brake.formats.facts import Uses

_SIGNATURE = rb"JVBERi[0-3]"  # "%PDF-" in base64.
_IS_PDF = re.compile(rb'"(?:data:[\w\\/.+;=-]{0,100},)?' + _SIGNATURE)
_PDF = re.compile(rb'(?<=[",])' + _SIGNATURE + rb'[^"]*+')
_ESCAPED_SPACE = re.compile(rb"\\[nr]")


def inline(data: Raw) -> Uses | None:
    """For a JSON string that is a PDF in base64, bare or as a data URL."""
    return Uses(pdfs=1, pdf_bytes=len(data)) if _IS_PDF.match(memoryview(data)) else None


def count_pages(body: bytes, files: int) -> int | None:
    """The pages of the body's PDFs, or None unless there are `files` of them and each can be read.

    A damaged file can take seconds, so this runs in a thread.
    """
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL + 1)  # Its warnings quote the file.
    pages = []
    try:
        for found in _PDF.finditer(body):
            document = base64.urlsafe_b64decode(_ESCAPED_SPACE.sub(b"", found[0]) + b"==")
            pages.append(len(PdfReader(io.BytesIO(document)).pages))
    except Exception:  # pypdf raises errors of every kind on a damaged file.
        return None
    return sum(pages) if len(pages) == files and all(pages) else None

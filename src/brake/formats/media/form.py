"""A request's fields and files, from a multipart form or from JSON."""

from email.message import Message
from email.parser import BytesHeaderParser
from typing import NamedTuple

import msgspec
from msgspec.json import Decoder

from brake.core.errors import invalid_request
from brake.core.text import printable
from brake.formats.base import Request
from brake.formats.fields import Fields

MAX_PARTS = 200
_MAX_HEAD = 8 * 1024
_FILES = ("file", "image", "mask", "markup")
_FLAG: Decoder[bool] = Decoder(bool, strict=False)


class Form(NamedTuple):
    fields: Fields
    files: list[bytes]
    text_bytes: int
    """The size of all but the files."""

    @property
    def streamed(self) -> bool:
        return bool(self.fields.get("stream", _FLAG))


def read_form(request: Request) -> Form:
    head = Message()
    head["content-type"] = request.headers.get("content-type", "")
    if head.get_content_type() != "multipart/form-data":
        return Form(request.fields, [], len(request.body))
    boundary = head.get_boundary()
    if not boundary or not boundary.isascii():
        raise invalid_request("the form's Content-Type names no boundary")
    parts = (b"\r\n" + request.body).split(b"\r\n--" + boundary.encode(), MAX_PARTS + 1)[1:]
    if len(parts) > MAX_PARTS:
        raise invalid_request(f"the form has more than {MAX_PARTS} parts")
    if not parts:
        raise invalid_request("the body does not have the boundary that its Content-Type names")
    texts: dict[str, str] = {}
    files = []
    for name, content in (_part(part) for part in parts if not part.startswith(b"--")):
        if name.partition("[")[0] in _FILES:
            files.append(content)
        elif name in texts and not name.endswith("[]"):  # Servers disagree on which of the two counts.
            raise invalid_request(f"the form has {printable(name, 80)} twice")
        else:
            texts[name] = texts.get(name, "") + content.decode(errors="replace")
    text = msgspec.json.encode(texts)
    return Form(Fields(text), files, len(text))


def _part(part: bytes) -> tuple[str, bytes]:
    end = part.find(b"\r\n\r\n", 0, _MAX_HEAD)
    headers = BytesHeaderParser().parsebytes(part[: max(end, 0)].lstrip())
    name = headers.get_param("name", header="content-disposition")
    if not isinstance(name, str) or not name.isascii():
        raise invalid_request("a part of the form has no name")
    return name, part[end + 4 :]

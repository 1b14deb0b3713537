"""The Gemini API's generateContent, streamed and not."""

from brake.core.errors import BrakeError
from brake.formats.format import Format
from brake.formats.gemini.reply import GenerateReader
from brake.formats.gemini.request import GenerateRequest

GENERATE = Format(
    GenerateRequest, GenerateReader, "gemini", volatile=frozenset({"labels"}), proto=True, meters_media=True
)

_STATUSES = {
    401: "UNAUTHENTICATED",
    402: "FAILED_PRECONDITION",
    403: "PERMISSION_DENIED",
    429: "RESOURCE_EXHAUSTED",
}


def error_object(error: BrakeError, status: int, text: str, code: str) -> dict[str, object]:
    name = _STATUSES.get(status) or ("UNAVAILABLE" if status >= 500 else "INVALID_ARGUMENT")
    return {"code": status, "status": name, "message": text}

"""Anthropic's Messages API."""

from brake.core.errors import STOPS, BrakeError
from brake.formats.anthropic.reply import MessagesReader
from brake.formats.anthropic.request import MessagesRequest
from brake.formats.format import Format

MESSAGES = Format(
    MessagesRequest,
    MessagesReader,
    "anthropic",
    volatile=frozenset({"metadata", "stream", "diagnostics"}),
    text_models_only=False,
)

_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 413: "request_too_large"}


def error_object(error: BrakeError, status: int, text: str, code: str) -> dict[str, object]:
    """After a stop of any other type than `billing_error`, Claude Code goes on to try other models."""
    other = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "billing_error" if error.kind in STOPS else other, "message": text}

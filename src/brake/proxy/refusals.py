"""Turns an error into the reply that makes its caller stop, and show why.

A refusal has failed if the agent retries it, hides it or tries another model, so a few clients get a status
or wording of their own. docs/proxy.md lists them.
"""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from aiohttp.web import Response

from brake.agents.recognition import client_of
from brake.core.errors import STOPS, BrakeError
from brake.providers.base import ErrorStyle

_RETRYABLE = ("budget_held", "budget_unavailable")
_RELAYPLANE = {"budget_exceeded": (429, "budget_exceeded"), "killed": (503, "kill_switch_active")}
_ANTHROPIC_TYPES = {400: "invalid_request_error", 401: "authentication_error", 413: "request_too_large"}
_GEMINI_STATUSES = {401: "UNAUTHENTICATED", 402: "FAILED_PRECONDITION", 403: "PERMISSION_DENIED"}

# opencode retries any error whose body has one of these numbers anywhere in it.
_RETRIED_NUMBER = re.compile(r"4(?=29)|5(?=00|02|03|04|24)")


def wording(error: BrakeError, headers: Mapping[str, str]) -> str:
    """What a person sees in the agent."""
    text = f"{error.message} {error.advice}".rstrip()
    return _without_retried_numbers(text) if client_of(headers) == "opencode" else text


def refusal(
    error: BrakeError, headers: Mapping[str, str], style: ErrorStyle, as_relayplane: bool
) -> Response:
    kind, status, message, fields = error.kind, error.status, error.message, error.fields
    final = kind in STOPS or kind == "invalid_key"
    client = client_of(headers)
    if as_relayplane and kind in _RELAYPLANE:
        status, kind = _RELAYPLANE[kind]
    if final and style != "plain":
        status = _stopping_status(status, client, headers)
        if client == "opencode":
            fields = {}
    if client in ("claude", "opencode") and style != "plain":
        message = wording(error, headers)  # They show this field, and not the one in `error`.
    detail = (
        kind if style == "plain" else _provider_error(error, style, status, wording(error, headers), client)
    )
    body = {"type": kind, "message": message, "error": detail, **fields}
    if error.advice and style == "plain":
        body["hint"] = error.advice
    response = Response(status=status, body=msgspec.json.encode(body), content_type="application/json")
    response.headers["X-Brake-Cost-Micros"] = "0"
    if final:
        response.headers["x-should-retry"] = "false"
    if kind in _RETRYABLE:
        response.headers["Retry-After"] = "2"
    elif kind == "loop_detected" and style == "plain":
        response.headers["Retry-After"] = str(fields["retryAfter"])
    return response


def _stopping_status(status: int, client: str, headers: Mapping[str, str]) -> int:
    if client == "codex":
        return 400  # It retries every other status, or hides the message.
    if client in ("gemini", "opencode") and status in (429, 503):
        return 402  # Neither heeds x-should-retry.
    if client == "claude" and status in (429, 503) and "oauth" in headers.get("anthropic-beta", ""):
        return 402  # It would tell a subscriber that the provider is limiting requests for a moment.
    return status


def _provider_error(
    error: BrakeError, style: ErrorStyle, status: int, text: str, client: str
) -> dict[str, Any]:
    stop = error.kind in STOPS
    if style == "gemini":
        name = _GEMINI_STATUSES.get(status) or ("UNAVAILABLE" if status >= 500 else "INVALID_ARGUMENT")
        return {"code": status, "status": "RESOURCE_EXHAUSTED" if status == 429 else name, "message": text}
    if style == "anthropic":
        # With any other type, Claude Code goes on to try other models.
        other = _ANTHROPIC_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "billing_error" if stop else other, "message": text}
    code = "invalid_prompt" if client == "codex" and status == 400 else error.kind
    return {"type": error.kind, "code": code, "param": None, "message": text}


def _without_retried_numbers(text: str) -> str:
    """Splits such numbers with a character that doesn't show, or in a command with one that a shell drops."""
    prose, cue, command = text.partition("with: brake ")
    return _RETRIED_NUMBER.sub("\\g<0>\u2060", prose) + cue + _RETRIED_NUMBER.sub("\\g<0>''", command)

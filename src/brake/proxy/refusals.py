"""Turns an error into the reply that makes its caller stop, and show why.

A refusal has failed if the agent retries it, hides it or tries another model, so a few clients get a status
or wording of their own. docs/proxy.md lists them.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
from aiohttp.web import Response

from brake.agents.recognition import refusals_for
from brake.core.errors import STOPS, BrakeError
from brake.providers.base import ErrorStyle
from brake.proxy.ingress.routes import Route

_RETRYABLE = ("budget_held", "budget_unavailable")
_RELAYPLANE_PATHS = ("/v1/messages", "/v1/chat/completions")
_RELAYPLANE = {"budget_exceeded": (429, "budget_exceeded"), "killed": (503, "kill_switch_active")}
_ANTHROPIC_TYPES = {400: "invalid_request_error", 401: "authentication_error", 413: "request_too_large"}
_GEMINI_STATUSES = {401: "UNAUTHENTICATED", 402: "FAILED_PRECONDITION", 403: "PERMISSION_DENIED"}


def wording(error: BrakeError, headers: Mapping[str, str]) -> str:
    """What a person sees in the agent."""
    return refusals_for(headers).wording(f"{error.message} {error.advice}".rstrip())


def of_call(error: BrakeError, headers: Mapping[str, str], route: Route | None, is_keyless: bool) -> Response:
    style = route.provider.error_style if route else "plain"
    as_relayplane = is_keyless and route is not None and route.path in _RELAYPLANE_PATHS
    response = refusal(error, headers, style, as_relayplane)
    if error.kind == "budget_exceeded":
        response.headers["X-Brake-Remaining-Micros"] = str(
            max(0, error.fields["cap"] - error.fields["spent"])
        )
    return response


def refusal(
    error: BrakeError, headers: Mapping[str, str], style: ErrorStyle, as_relayplane: bool
) -> Response:
    kind, status, fields = error.kind, error.status, error.fields
    final = kind in STOPS or kind == "invalid_key"
    if as_relayplane and kind in _RELAYPLANE:
        status, kind = _RELAYPLANE[kind]
    if style == "plain":
        body: dict[str, Any] = {"type": kind, "message": error.message, "error": kind, **fields}
        if error.advice:
            body["hint"] = error.advice
    else:
        quirks, text = refusals_for(headers), wording(error, headers)
        if final:
            status, fields = quirks.stopping_status(status, headers), {} if quirks.omit_fields else fields
        detail = _provider_error(error, style, status, text, quirks.openai_codes.get(status, error.kind))
        message = text if quirks.shows_outer_message else error.message
        body = {"type": kind, "message": message, "error": detail, **fields}
    response = Response(status=status, body=msgspec.json.encode(body), content_type="application/json")
    response.headers["X-Brake-Cost-Micros"] = "0"
    if final:
        response.headers["x-should-retry"] = "false"
    if kind in _RETRYABLE:
        response.headers["Retry-After"] = "2"
    elif kind == "loop_detected" and style == "plain":
        response.headers["Retry-After"] = str(fields["retryAfter"])
    return response


def _provider_error(
    error: BrakeError, style: ErrorStyle, status: int, text: str, code: str
) -> dict[str, Any]:
    stop = error.kind in STOPS
    if style == "gemini":
        name = _GEMINI_STATUSES.get(status) or ("UNAVAILABLE" if status >= 500 else "INVALID_ARGUMENT")
        return {"code": status, "status": "RESOURCE_EXHAUSTED" if status == 429 else name, "message": text}
    if style == "anthropic":
        # With any other type, Claude Code goes on to try other models.
        other = _ANTHROPIC_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "billing_error" if stop else other, "message": text}
    return {"type": error.kind, "code": code, "param": None, "message": text}

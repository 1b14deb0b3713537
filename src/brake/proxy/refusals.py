"""Turns an error into the reply that makes its caller stop, and show why.

A refusal has failed if the agent retries it, hides it or tries another model, so a few clients get a status
or wording of their own. docs/proxy.md lists them.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
from aiohttp.web import Response

from brake.agents.recognition import client_of, refusals_for
from brake.core.errors import STOPS, BrakeError
from brake.core.quirks import ErrorShape
from brake.formats.registry import error_object
from brake.providers.auth.sigv4 import Signature
from brake.providers.clouds.bedrock import Bedrock
from brake.proxy.ingress.routes import Route

_RETRYABLE = ("budget_held", "budget_unavailable")
_OTHER_CLOUDS = ("vertex", "azure")  # There Claude Code takes a 403 for a fault in the login.
_RELAYPLANE_PATHS = ("/v1/messages", "/v1/chat/completions")
_RELAYPLANE = {"budget_exceeded": (429, "budget_exceeded"), "killed": (503, "kill_switch_active")}


def wording(error: BrakeError, headers: Mapping[str, str]) -> str:
    """What a person sees in the agent."""
    return refusals_for(headers).wording(f"{error.message} {error.advice}".rstrip())


def of_call(error: BrakeError, headers: Mapping[str, str], route: Route | None, is_keyless: bool) -> Response:
    shape = route.provider.error_shape(route.path) if route else "plain"
    as_relayplane = is_keyless and route is not None and route.path in _RELAYPLANE_PATHS
    if isinstance(route.provider, Bedrock) if route else Signature.of(headers):
        response = _for_aws_clients(error, headers, shape)
    elif route is not None and route.provider.id in _OTHER_CLOUDS and error.kind == "killed":
        killed = BrakeError(error.kind, error.message, status=402, advice=error.advice, **error.fields)
        response = refusal(killed, headers, shape, as_relayplane=False)
    else:
        response = refusal(error, headers, shape, as_relayplane)
    if error.kind == "budget_exceeded":
        response.headers["X-Brake-Remaining-Micros"] = str(
            max(0, error.fields["cap"] - error.fields["spent"])
        )
    return response


def _for_aws_clients(error: BrakeError, headers: Mapping[str, str], shape: ErrorShape) -> Response:
    """They show only the outer message, retry any 429, and take a 401 or 403 for a stale login."""
    status = 402 if error.kind in STOPS or error.kind == "invalid_key" else error.status
    whole = BrakeError(error.kind, f"{error.message} {error.advice}".rstrip(), status=status, **error.fields)
    response = refusal(whole, headers, shape, as_relayplane=False)
    response.headers["x-amzn-ErrorType"] = error.kind.title().replace("_", "")
    return response


def _is_vercel_sdk(headers: Mapping[str, str]) -> bool:
    """It shows an Anthropic error only if the outer type is `error`. opencode reads the body itself."""
    return "ai-sdk/" in headers.get("user-agent", "") and client_of(headers) != "opencode"


def refusal(
    error: BrakeError, headers: Mapping[str, str], shape: ErrorShape, as_relayplane: bool
) -> Response:
    kind, status, fields = error.kind, error.status, error.fields
    final = kind in STOPS or kind == "invalid_key"
    if as_relayplane and kind in _RELAYPLANE:
        status, kind = _RELAYPLANE[kind]
    if shape == "plain":
        body: dict[str, Any] = {"type": kind, "message": error.message, "error": kind, **fields}
        if error.advice:
            body["hint"] = error.advice
    else:
        quirks, text = refusals_for(headers), wording(error, headers)
        if final:
            status, fields = quirks.stopping_status(status, headers), {} if quirks.omit_fields else fields
            # Vercel's SDK retries these statuses, whatever the headers say.
            if status in (429, 503) and _is_vercel_sdk(headers):
                status = 402
        detail = error_object(shape, error, status, text, quirks.openai_codes.get(status, ""))
        message = text if quirks.shows_outer_message else error.message
        outer_type = "error" if shape == "anthropic" and _is_vercel_sdk(headers) else kind
        body = {"type": outer_type, "message": message, "error": detail, **fields}
    response = Response(status=status, body=msgspec.json.encode(body), content_type="application/json")
    response.headers["X-Brake-Cost-Micros"] = "0"
    if final:
        response.headers["x-should-retry"] = "false"
    if kind in _RETRYABLE:
        response.headers["Retry-After"] = "2"
    elif kind == "loop_detected" and shape == "plain":
        response.headers["Retry-After"] = str(fields["retryAfter"])
    return response

"""How a session that pauses on another machine, or inside another session, talks to the proxy about a call.

A refusal's status and body are shaped for each agent, so the session gets the refusal itself in a header.
"""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from brake.core.errors import KINDS, STOPS, BrakeError

ON_CAP = "X-Brake-On-Cap"
"""On a request: its session's `--on-cap`."""
REFUSAL = "X-Brake-Refusal"
"""On the reply to such a request. No provider can set it, as `scrub` drops Brake's headers."""


class _Refusal(msgspec.Struct):
    type: str
    message: str
    hint: str = ""
    fields: dict[str, Any] = {}


def telling_of(error: BrakeError, request_headers: Mapping[str, str]) -> dict[str, str]:
    """What to add to the headers of the reply that refuses a call."""
    if ON_CAP not in request_headers or not (error.kind in STOPS or error.kind == "invalid_key"):
        return {}
    told = _Refusal(error.kind, error.message, error.advice, error.fields)
    return {REFUSAL: json.dumps(msgspec.to_builtins(told))}  # Unlike msgspec, `json` writes only ASCII.


def refusal_in(reply_headers: Mapping[str, str]) -> BrakeError | None:
    try:
        told = msgspec.json.decode(reply_headers.get(REFUSAL, ""), type=_Refusal)
    except (msgspec.DecodeError, UnicodeError):
        return None
    if told.type not in KINDS:  # From a later release. The client is shown it, and nothing is sent again.
        return None
    refusal = BrakeError(told.type, told.message, advice=told.hint)
    refusal.fields = told.fields
    return refusal

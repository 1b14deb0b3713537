"""How a session that pauses on another machine, or inside another session, talks to the proxy about a call.

A refusal's status and body are shaped for each agent, so the session gets the refusal itself in a header.
"""

import json
from collections.abc import Mapping, MutableMapping
from typing import Any, NamedTuple

import msgspec

from brake.core.errors import KINDS, STOPS, BrakeError

ON_CAP = "X-Brake-On-Cap"
"""On a request: `wait` if its session would pause at a cap, and `exit` if it would end."""
REFUSAL = "X-Brake-Refusal"
"""On the reply to such a request. No provider can set it, as `scrub` drops Brake's headers."""


class Refused(NamedTuple):
    error: BrakeError
    key_id: str
    """Whose call it was."""


class _Told(msgspec.Struct, rename="camel"):
    key_id: str
    type: str
    message: str
    hint: str = ""
    fields: dict[str, Any] = {}


def announce(request_headers: MutableMapping[str, str], waits: bool) -> None:
    """A child session's call passes through its parent too, and waits if either does."""
    request_headers[ON_CAP] = "wait" if waits or would_wait(request_headers) else "exit"


def would_wait(request_headers: Mapping[str, str]) -> bool:
    return request_headers.get(ON_CAP) == "wait"


def telling_of(error: BrakeError, key_id: str, request_headers: Mapping[str, str]) -> dict[str, str]:
    """What to add to the headers of the reply that refuses a call. A keyless call is no session's."""
    if not (key_id and ON_CAP in request_headers and error.kind in (*STOPS, "invalid_key")):
        return {}
    told = _Told(key_id, error.kind, error.message, error.advice, error.fields)
    return {REFUSAL: json.dumps(msgspec.to_builtins(told))}  # Unlike msgspec, `json` writes only ASCII.


def refusal_in(reply_headers: Mapping[str, str]) -> Refused | None:
    if REFUSAL not in reply_headers:
        return None
    try:
        told = msgspec.json.decode(reply_headers[REFUSAL], type=_Told)
    except (msgspec.DecodeError, UnicodeError):
        return None
    if told.type not in KINDS:  # From a later release. The client is shown it, and nothing is sent again.
        return None
    error = BrakeError(told.type, told.message, advice=told.hint)
    error.fields = told.fields
    return Refused(error, told.key_id)

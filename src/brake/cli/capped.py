"""One capped call from a shell: one JSON object on stdout, and an exit code that an agent can act on.

Agents run these often, so this imports neither aiohttp nor the ledger.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import NoReturn
from urllib.parse import quote, urlencode

import click
import msgspec
from msgspec import Raw, Struct

from brake.core.errors import KINDS, STOPS, BrakeError
from brake.core.http_client import DEFAULT_PORTS, Reply, fetch
from brake.core.money import cost_text
from brake.core.text import printable

# A call may wait two minutes for held money, and then as long as a model may take.
_TIMEOUT_SECONDS = 20 * 60
_GEOCODED = ("OK", "ZERO_RESULTS")

pretty_flag = click.option("--pretty", is_flag=True, help="Indent the JSON.")


class _Result(Struct, rename="camel", kw_only=True):
    ok: bool = False
    status: int | None = None
    cost_micros: int | None = None
    cost: str | None = None
    remaining_micros: int | None = None
    request_id: str | None = None
    data: object


class _Head(Struct):
    """What says that a body is a failure: Brake's refusal, or the status of a geocoding reply."""

    type: object = None
    message: object = None
    hint: object = ""
    status: object = None


def send(
    method: str,
    path: str,
    *,
    pretty: bool,
    query: Sequence[tuple[str, object]] = (),
    headers: Mapping[str, str] = {},
    body: bytes | Mapping[str, object] | None = None,
) -> NoReturn:
    """`path` starts with the provider's prefix. A value of None in `query` or `body` is left out."""
    try:
        reply = _fetch(method, path, query, headers, body)
    except UnicodeError:
        raise click.UsageError("An argument is not UTF-8 text.") from None
    except BrakeError as error:
        data = {"type": error.kind, "error": error.kind, "message": error.message}
        _finish(_Result(data=data), error, pretty)
    text = reply.body.decode(errors="replace")
    try:
        data_of_reply: object = Raw(msgspec.json.format(text, indent=-1))
    except (ValueError, RecursionError):
        data_of_reply = text
    failure = _failure(path, reply.status, text)
    cost = _whole(reply, "X-Brake-Cost-Micros")
    result = _Result(
        ok=failure is None,
        status=reply.status,
        cost_micros=cost,
        cost=None if cost is None else cost_text(cost),
        remaining_micros=_whole(reply, "X-Brake-Remaining-Micros"),
        request_id=reply.headers["X-Brake-Request-Id"],
        data=data_of_reply,
    )
    if result.request_id is None:
        failure = BrakeError("failed", f"BRAKE_URL is not Brake's proxy: it answered {reply.status}.")
        result.ok = False
    _finish(result, failure, pretty)


def _fetch(
    method: str,
    path: str,
    query: Sequence[tuple[str, object]],
    headers: Mapping[str, str],
    body: bytes | Mapping[str, object] | None,
) -> Reply:
    target = quote(path, safe="/:?&=%@!$'()*+,;")
    if given := urlencode([(name, value) for name, value in query if value is not None]):
        target += f"{'&' if '?' in target else '?'}{given}"
    if isinstance(body, Mapping):
        body = msgspec.json.encode({name: value for name, value in body.items() if value is not None})
    key = os.environ.get("BRAKE_KEY", "").strip()
    if not key:
        advice = "Run this inside `brake session`, or set it to a key from `brake keys create`."
        raise BrakeError("invalid_key", "BRAKE_KEY is not set.", advice=advice)
    if not (key.isascii() and key.isprintable()):
        raise BrakeError("invalid_key", "BRAKE_KEY is not a Brake key.")
    sent = {"user-agent": "brake", "accept": "application/json"}
    if body is not None:
        sent["content-type"] = "application/json"
    if session := os.environ.get("BRAKE_SESSION", "").strip():
        sent["x-brake-session"] = session
    url = (
        os.environ.get("BRAKE_URL") or f"http://localhost:{DEFAULT_PORTS[click.get_current_context().obj][0]}"
    )
    return fetch(url, method, target, {**sent, **headers, "x-brake-key": key}, body, _TIMEOUT_SECONDS)


def _failure(path: str, status: int, text: str) -> BrakeError | None:
    prefix = path.split("/")[1]
    if status < 400 and prefix != "google-maps":
        return None
    try:
        head = msgspec.json.decode(text, type=_Head)
    except (ValueError, RecursionError):
        head = _Head()
    if str(head.type) in KINDS and str(head.message).startswith("brake: "):
        return BrakeError(str(head.type), str(head.message), advice=str(head.hint))
    if status >= 400:
        return BrakeError("failed", f"the provider answered {status}.")
    if head.status not in (None, *_GEOCODED):
        return BrakeError("failed", f"the provider answered {head.status}.")
    return None


def _whole(reply: Reply, header: str) -> int | None:
    value = reply.headers.get(header, "")
    return int(value) if value.removeprefix("-").isdecimal() else None


def _finish(result: _Result, failure: BrakeError | None, pretty: bool) -> NoReturn:
    line = msgspec.json.encode(result)
    click.echo(msgspec.json.format(line) if pretty else line)
    if failure is None:
        sys.exit(0)
    # The STOP line stands alone. What lifts the stop is for the user, and is in the JSON.
    advice = "" if failure.kind in STOPS else failure.advice
    message = f"brake: {failure.cause} {advice}"
    click.echo(printable(message, 2000).rstrip(), err=True)
    sys.exit(failure.exit_code)

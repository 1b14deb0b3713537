"""Serves the operations over HTTP. They run in threads, so that none holds up a call."""

import asyncio
import re
from collections.abc import Callable, Iterable
from typing import Any, get_origin
from urllib.parse import unquote

import msgspec
from aiohttp.web import BaseRequest, Response

from brake.admin import tokens
from brake.admin.operation import Actor, Context, Operation
from brake.core import ids
from brake.core.errors import BrakeError, invalid_input
from brake.core.text import printable
from brake.ledger import keys, messages
from brake.proxy.ingress.bodies import read_raw
from brake.proxy.ingress.local import is_local
from brake.proxy.refusals import refusal
from brake.proxy.service import Proxy

MAX_BODY = 16 * 1024 * 1024
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Api:
    def __init__(
        self, proxy: Proxy, context_for: Callable[[Actor], Context], operations: Iterable[Operation[Any, Any]]
    ) -> None:
        self._proxy = proxy
        self._context_for = context_for
        self._routes: dict[re.Pattern[str], dict[str, Operation[Any, Any]]] = {}
        for each in operations:
            pattern = re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", each.path) + "/?")
            self._routes.setdefault(pattern, {})[each.method] = each

    async def handle(self, request: BaseRequest) -> Response | None:
        """None if the path is no operation's."""
        path = request.raw_path.partition("?")[0]
        for pattern, methods in self._routes.items():
            if match := pattern.fullmatch(path):
                try:
                    return await self._serve(request, methods, match.groupdict())
                except BrakeError as error:
                    response = error_response(error)
                    if error.status == 405:
                        response.headers["Allow"] = ", ".join(methods)
                    return response
        return None

    async def actor(self, request: BaseRequest, secret: str = "") -> Actor:
        """Who is asking, by `secret` or the request's headers. Raises if it is nobody that Brake knows."""
        scheme, _, bearer = request.headers.get("Authorization", "").strip().partition(" ")
        secret = secret or (bearer.strip() if scheme.lower() == "bearer" else "")
        if secret := secret or request.headers.get("X-Brake-Key", "").strip():
            return await asyncio.to_thread(self._holder, secret)
        if self._proxy.is_open() and is_local(request):
            return Actor("local", "local")
        if self._proxy.is_open():
            raise BrakeError(
                "forbidden", "A request from a web page or through a proxy needs an admin token."
            )
        raise BrakeError("unauthorized", "This needs an admin token, which `brake init` makes.")

    async def _serve(
        self, request: BaseRequest, methods: dict[str, Operation[Any, Any]], names: dict[str, str]
    ) -> Response:
        operation = methods.get(request.method)
        if operation is None:
            raise BrakeError("invalid_input", f"This route takes {', '.join(methods)}.", status=405)
        actor = await self.actor(request)
        operation.authorize(actor)
        values = await _body(request) if operation.has_body else _query(request, operation)
        values |= {name: unquote(value) for name, value in names.items()}
        context = self._context_for(actor)
        body = await asyncio.to_thread(lambda: msgspec.json.encode(operation.run(context, values)))
        return json_response(body, operation.status)

    def _holder(self, secret: str) -> Actor:
        with self._proxy.ledger.store.read() as tx:
            if not secret.startswith(ids.KEY_PREFIX):
                if actor := tokens.holder(tx, secret):
                    return actor
                raise BrakeError("unauthorized", "The admin token is unknown, revoked or expired.")
            session = self._proxy.session
            # A dead key is known here, so that an expired session can still be summed up. See `live_key`.
            if key := keys.by_token(tx, secret):
                alive = not key.revoked and key.expires_at > tx.now
                return Actor(key.id, "guest" if alive and session and session.id == key.id else "key", key)
        raise messages.invalid_key("is unknown")


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(status=status, body=body, content_type="application/json", headers=_HEADERS)


def error_response(error: BrakeError) -> Response:
    response = refusal(error, {}, "plain", as_relayplane=False)
    del response.headers["X-Brake-Cost-Micros"]
    response.headers.update(_HEADERS)
    return response


async def _body(request: BaseRequest) -> dict[str, Any]:
    """JSON, whatever the content type says."""
    raw = await read_raw(request, MAX_BODY)
    try:
        return msgspec.json.decode(raw.strip() or b"{}", type=dict[str, Any])
    except (ValueError, RecursionError) as error:
        raise invalid_input(f"must be a JSON object ({printable(str(error), 100)})", "body") from None


def _query(request: BaseRequest, operation: Operation[Any, Any]) -> dict[str, Any]:
    lists = {
        field.encode_name
        for field in msgspec.structs.fields(operation.input)
        if get_origin(field.type) is list
    }
    values: dict[str, Any] = {}
    for name, value in request.query.items():
        if name in ("since", "from", "to"):
            # A plain date means its start, and a `+` that was not escaped arrives as a space.
            value = f"{value}T00:00:00" if len(value) == len("2000-01-01") else value.replace(" ", "+")
        if value:
            values[name] = [*values.get(name, []), value] if name in lists else value
    return values

"""Serves the operations over HTTP. They run in threads, so that none holds up a call."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, get_origin

import msgspec
from aiohttp.web import BaseRequest, Response

from brake.admin import tokens
from brake.admin.operation import Actor, Context, Operation
from brake.core import ids, relayed_keys
from brake.core.errors import BrakeError, invalid_input
from brake.core.text import printable
from brake.ledger import keys, messages
from brake.proxy.ingress.bodies import read_raw
from brake.proxy.ingress.local import is_local
from brake.proxy.refusals import refusal
from brake.proxy.service import Proxy
from brake.web.lanes import Lanes, lane_of
from brake.web.router import Names, Route

MAX_BODY = 16 * 1024 * 1024
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


class Api:
    def __init__(self, proxy: Proxy, context_for: Callable[[Actor], Context]) -> None:
        self.proxy = proxy
        self.context_for = context_for
        self.lanes = Lanes()

    def routes(self, operations: Iterable[Operation[Any, Any]]) -> Iterator[Route]:
        by_path: dict[str, list[Operation[Any, Any]]] = {}
        for each in operations:
            # By default aiohttp would give a name with braces a 404, where the operation says what is wrong.
            by_path.setdefault(each.path.replace("}", ":[^/]+}"), []).append(each)
        for path, served in by_path.items():
            for spelling in (path, f"{path}/"):
                yield from (Route(each.method, spelling, partial(self._serve, each)) for each in served)
                yield Route("*", spelling, partial(_wrong_method, [each.method for each in served]))

    async def actor(self, request: BaseRequest, secret: str = "") -> Actor:
        """Who is asking, by `secret` or the request's headers. Raises if it is nobody that Brake knows."""
        scheme, _, bearer = request.headers.get("Authorization", "").strip().partition(" ")
        secret = secret or (bearer.strip() if scheme.lower() == "bearer" else "")
        if secret := secret or request.headers.get("X-Brake-Key", "").strip():
            inner = relayed_keys.inner(request.headers)
            return await self.lanes.run("identity", lambda: self._holder(secret, inner))
        if self.proxy.is_open() and is_local(request):
            return Actor("local", "local")
        if self.proxy.is_open():
            raise BrakeError(
                "forbidden", "A request from a web page or through a proxy needs an admin token."
            )
        raise BrakeError("unauthorized", "This needs an admin token, which `brake init` makes.")

    async def _serve(self, operation: Operation[Any, Any], request: BaseRequest, names: Names) -> Response:
        try:
            actor = await self.actor(request)
            operation.authorize(actor)
            values = await _body(request) if operation.has_body else _query(request, operation)
            values.update(names)
            context = self.context_for(actor)
            body = await self.lanes.run(
                lane_of(operation), lambda: msgspec.json.encode(operation.run(context, values))
            )
        except BrakeError as error:
            return error_response(error)
        return json_response(body, operation.status)

    def _holder(self, secret: str, inner: list[str]) -> Actor:
        with self.proxy.ledger.store.read() as tx:
            if not secret.startswith(ids.KEY_PREFIX):
                if actor := tokens.holder(tx, secret):
                    return actor
                raise BrakeError("unauthorized", "The admin token is unknown, revoked or expired.")
            # A dead key passes, so that an expired session can still be summed up.
            # The operations that need a live one call `live_key`.
            if key := keys.by_token(tx, secret):
                key = keys.innermost(key, (keys.by_token(tx, each) for each in inner))
                return Actor(key.id, "key", key)
        raise messages.invalid_key("is unknown")


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(status=status, body=body, content_type="application/json", headers=_HEADERS)


def error_response(error: BrakeError) -> Response:
    response = refusal(error, {}, "plain", as_relayplane=False)
    del response.headers["X-Brake-Cost-Micros"]
    response.headers.update(_HEADERS)
    return response


async def _wrong_method(methods: list[str], request: BaseRequest, names: Names) -> Response:
    allowed = ", ".join(methods)
    response = error_response(BrakeError("invalid_input", f"This route takes {allowed}.", status=405))
    response.headers["Allow"] = allowed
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

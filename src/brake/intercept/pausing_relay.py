"""The relay to a session's server under `--on-cap wait`, `ask` or `exit`.

A call that the server refuses is parked with its client's request unanswered, and sent again when the
session goes on. Only a reply that says so is taken for a refusal, so no call that ran is sent twice.
"""

from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from brake.intercept.relay import Relay, Unanswered
from brake.providers.descriptor import MAX_BODY
from brake.proxy import pause_headers
from brake.proxy.ingress import bodies
from brake.proxy.parking import Parking


class PausingRelay(Relay):
    def __init__(self, environ: Mapping[str, str], pauser: Parking, key_id: str) -> None:
        super().__init__(environ)
        self._pauser = pauser
        self._key_id = key_id

    @asynccontextmanager
    async def exchange(
        self, request: web.BaseRequest, target: str, headers: CIMultiDict[str], body: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Raises `BrakeError` for a body that no server would take, and once the run is ending."""
        if body is None and request.body_exists:
            body = await bodies.read_raw(request, MAX_BODY)
        pause_headers.announce(headers, self._pauser.waits)
        while True:
            # The reply outlasts the call's running: it is the client's answer if the session does not go on.
            async with AsyncExitStack() as stack:
                async with self._pauser.running():
                    if request.transport is None:
                        raise Unanswered("The client left during a pause.")
                    reply = await stack.enter_async_context(super().exchange(request, target, headers, body))
                    if (refused := pause_headers.refusal_in(reply.headers)) is None:
                        del body
                        bodies.release(request)
                        yield reply
                        return
                if not await self._pauser.park(refused.error, of_child=refused.key_id != self._key_id):
                    yield reply
                    return


def to_server(environ: Mapping[str, str], pauser: Parking | None, key_id: str) -> Relay:
    """The relay for the calls of the session that has this key."""
    return PausingRelay(environ, pauser, key_id) if pauser else Relay(environ)

"""The proxy of one process: it starts a call for each request, and ends them all when the process stops."""

import asyncio
from collections.abc import Mapping

from aiohttp.web import BaseRequest, RequestHandler, StreamResponse

from brake.core.errors import BrakeError
from brake.ledger.handle import Ledger
from brake.policy.settings.model import Settings
from brake.proxy.call import Call
from brake.proxy.ingress import base_url
from brake.proxy.ingress.inbound import Ingress
from brake.proxy.state import ProxyState


class Proxy(ProxyState):
    def __init__(self, ledger: Ledger, settings: Settings, environ: Mapping[str, str]) -> None:
        super().__init__(ledger, settings, environ)
        self._calls: dict[RequestHandler, Call] = {}

    async def handle(self, request: BaseRequest, ingress: Ingress = base_url.accept) -> StreamResponse:
        connection = request.protocol
        call = self._calls[connection] = Call(self, request)
        try:
            return await call.run(ingress)
        finally:
            del self._calls[connection]

    def client_left(self, connection: RequestHandler) -> None:
        if call := self._calls.get(connection):
            call.client_left()

    def abort_all(self) -> None:
        for call in self._calls.values():
            call.abort(BrakeError("upstream_unavailable", "brake: the proxy is shutting down."))

    async def close(self, patience: float) -> None:
        """Lets running calls finish for `patience` seconds, then aborts the rest."""
        await self._calls_to_end(patience)
        self.abort_all()
        await self._calls_to_end(5)
        await self.upstream.close()

    async def _calls_to_end(self, seconds: float) -> None:
        if self._calls:
            await asyncio.wait([call.task for call in self._calls.values()], timeout=seconds)

"""What the calls of one process share."""

import asyncio
from collections.abc import Callable, Mapping

from aiohttp.web import BaseRequest, RequestHandler, StreamResponse

from brake.core.errors import BrakeError
from brake.ledger.keys import Key
from brake.ledger.writer import Writer
from brake.policy.settings.model import Settings
from brake.proxy.call import Call
from brake.proxy.configuration import Configuration
from brake.proxy.reports import CallReport
from brake.proxy.truncation import TruncatedConversations
from brake.proxy.upstream import Upstream


class Proxy:
    def __init__(self, ledger: Writer, settings: Settings, environ: Mapping[str, str]) -> None:
        self.ledger = ledger
        self.settings = settings
        self.session: Key | None = None
        """In an embedded session, the key that every call is charged to."""
        self.on_loopback = False
        """This is a standing server that only this machine can reach."""
        self.upstream = Upstream()
        self.cuts = TruncatedConversations()
        self.listeners: list[Callable[[CallReport], None]] = []
        self._environ = environ
        self._configuration: Configuration | None = None
        self._calls: dict[RequestHandler, Call] = {}

    def is_open(self) -> bool:
        """Whether a local caller needs no key, and no token to read or to kill."""
        return self.on_loopback and self.ledger.store.local and not self.settings.require_token

    def configuration(self) -> Configuration:
        known, policy = self._configuration, self.ledger.rules.policy
        if known is None or known.policy is not policy or known.settings is not self.settings:
            known = self._configuration = Configuration(
                policy, self.ledger.catalog, self.settings, self._environ
            )
        return known

    async def handle(self, request: BaseRequest) -> StreamResponse:
        connection = request.protocol
        call = self._calls[connection] = Call(self, request)
        try:
            return await call.run()
        finally:
            del self._calls[connection]

    def client_left(self, connection: RequestHandler) -> None:
        if call := self._calls.get(connection):
            call.client_left()

    def cut_all(self) -> None:
        self.abort_all()

    def abort_all(self) -> None:
        for call in self._calls.values():
            call.cut(BrakeError("upstream_unavailable", "brake: the proxy is shutting down."))

    async def close(self, patience: float) -> None:
        """Lets running calls finish for `patience` seconds, then cuts the rest."""
        await self._calls_to_end(patience)
        self.cut_all()
        await self._calls_to_end(5)
        await self.upstream.close()

    async def _calls_to_end(self, seconds: float) -> None:
        if self._calls:
            await asyncio.wait([call.task for call in self._calls.values()], timeout=seconds)

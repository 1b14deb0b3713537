"""Where an intercepted call is metered: in this process, or on the session's server."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Protocol

from brake.core import relayed_keys
from brake.intercept.troubles import Failure
from brake.providers.metered_hosts import HOST_MARK, authority

if TYPE_CHECKING:
    from aiohttp.web import BaseRequest, RequestHandler, StreamResponse

    from brake.intercept.relay import Relay
    from brake.proxy.parking import Parking
    from brake.proxy.service import Proxy

_OLD_SERVERS_REFUSAL = f"brake: no provider is served at {HOST_MARK}".encode()


class Meter(Protocol):
    async def handle(self, request: "BaseRequest", host: str, port: int) -> "StreamResponse": ...

    def client_left(self, connection: "RequestHandler") -> None: ...

    async def close(self) -> None: ...


class InProcess:
    def __init__(self, proxy: "Proxy", isolated: bool) -> None:
        from brake.proxy.ingress import connect

        self._proxy = proxy
        self._accept = partial(connect.accept, isolated=isolated)

    async def handle(self, request: "BaseRequest", host: str, port: int) -> "StreamResponse":
        return await self._proxy.handle(request, partial(self._accept, host=host, port=port))

    def client_left(self, connection: "RequestHandler") -> None:
        self._proxy.client_left(connection)

    async def close(self) -> None:
        """The proxy is its node's to close."""


class OnServer:
    def __init__(
        self,
        url: str,
        session_key: str,
        environ: Mapping[str, str],
        pauser: "Parking | None" = None,
        key_id: str = "",
    ) -> None:
        self._url = url.rstrip("/")
        self._session_key = session_key
        self._environ = environ
        self._pauser = pauser
        self._key_id = key_id

    async def handle(self, request: "BaseRequest", host: str, port: int) -> "StreamResponse":
        from yarl import URL

        from brake.intercept.relay import Unanswered, pass_back, passed

        target = f"{URL(self._url)}{HOST_MARK}{authority(host, port)}{request.raw_path}"
        headers = passed(request.headers)
        relayed_keys.stamp(headers, self._session_key)
        try:
            async with self._relay.exchange(request, target, headers) as reply:
                start = await reply.content.readany() if reply.status == 404 else b""
                if _OLD_SERVERS_REFUSAL in start:
                    raise Failure("old_server", 400)
                return await pass_back(reply, request, start)
        except Unanswered as error:
            raise Failure("server_down", 502, str(error)) from None

    def client_left(self, connection: "RequestHandler") -> None:
        self._relay.client_left(connection)

    async def close(self) -> None:
        if "_relay" in vars(self):
            await self._relay.close()

    @cached_property
    def _relay(self) -> "Relay":
        from brake.intercept import pausing_relay

        return pausing_relay.to_server(self._environ, self._pauser, self._key_id)

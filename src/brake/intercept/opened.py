"""The requests on opened connections: each is refused, sent on untouched, or metered."""

import asyncio
from collections.abc import Mapping
from typing import cast

from aiohttp import web

from brake.core.errors import BrakeError
from brake.intercept.meters import Meter
from brake.intercept.relay import Relay, Unanswered
from brake.intercept.troubles import Failure, Troubles
from brake.providers import untouched
from brake.providers.metered_hosts import MeteredHosts, authority, host_and_port
from brake.proxy.ingress.listener import Listener, plain_refusal
from brake.proxy.refusals import of_call

_HTTP2_PREFACE = b"PRI * HTTP/2"


class OpenedConnection(asyncio.Protocol):
    """Stands between the TLS and the HTTP server, to see how a client begins and when it leaves."""

    def __init__(self, host: str, port: int, http: web.RequestHandler, troubles: Troubles) -> None:
        self.host = host
        self.port = port
        self.closed = asyncio.Event()
        self._http = http
        self._troubles = troubles
        self._transport: asyncio.Transport | None = None
        self._has_spoken = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._http.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        is_first, self._has_spoken = not self._has_spoken, True
        if is_first and data.startswith(_HTTP2_PREFACE) and self._transport is not None:
            self._troubles.note(self.host, "http2")
            self._transport.close()
        else:
            self._http.data_received(data)

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()
        if self._transport is not None:
            if not self._has_spoken:
                self._troubles.note(self.host, "silence")
            self._http.connection_lost(error)


class OpenedHosts:
    def __init__(
        self, hosts: MeteredHosts, meter: Meter, environ: Mapping[str, str], troubles: Troubles
    ) -> None:
        self._hosts = hosts
        self._meter = meter
        self._troubles = troubles
        self._relay = Relay(environ)
        self._listener = Listener(self._handle, self._client_left)

    def connection(self, host: str, port: int) -> OpenedConnection:
        return OpenedConnection(host, port, self._listener(), self._troubles)

    async def close(self) -> None:
        self._listener.pre_shutdown()
        await self._listener.shutdown(0.5)
        await self._relay.close()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        connection = cast(OpenedConnection, cast(asyncio.Transport, request.transport).get_protocol())
        host, port = connection.host, connection.port
        address, path = authority(host, port), request.raw_path.partition("?")[0]
        # Hosts share front ends, which would route the request by either of these and not by the TLS name.
        if host_and_port(request.headers.get("Host", address)) != (host, port) or not path.startswith("/"):
            self._troubles.note(host, "other_name")
            return plain_refusal(421, f"brake: this connection is to {address}, and the request is not.")
        self._troubles.note_request(host, path)
        try:
            if "websocket" in request.headers.get("Upgrade", "").lower():
                # 426 is the status that makes Codex fall back to plain requests at once.
                raise Failure("websocket", 426)
            sites = self._hosts.sites(host, port)
            if untouched.passes(sites, request.method, request.raw_path, request.headers):
                return await self._relay.untouched(request, f"https://{address}")
            return await self._meter.handle(request, host, port)
        except Failure as failure:
            self._troubles.note(host, failure.kind, path)
            return plain_refusal(failure.status, failure.message(host))
        except Unanswered as error:
            return plain_refusal(502, f"brake: there is no answer from {host}. {error}")
        except BrakeError as error:
            return of_call(error, request.headers, None, is_keyless=False)

    def _client_left(self, connection: web.RequestHandler) -> None:
        self._relay.client_left(connection)
        self._meter.client_left(connection)

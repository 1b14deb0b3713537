"""What every way into the proxy gives to a call: a provider and its path, credentials, and a body."""

from collections.abc import Awaitable, Callable

from aiohttp.web import BaseRequest

from brake.core.errors import invalid_request
from brake.proxy.configuration import Configuration
from brake.proxy.ingress import bodies, uploads
from brake.proxy.ingress.credentials import take_credentials, take_from_body
from brake.proxy.ingress.routes import Route
from brake.proxy.state import ProxyState

DRY_RUN = "X-Brake-Dry-Run"

Router = Callable[[BaseRequest, Configuration], Route]


class Inbound:
    def __init__(
        self, state: ProxyState, request: BaseRequest, router: Router, is_local: Callable[[BaseRequest], bool]
    ) -> None:
        self.request = request
        self.configuration = state.configuration()
        self.route = router(request, self.configuration)
        self.presented = take_credentials(request, self.route)
        if self.route.query:
            uploads.recall(self.route, self.presented)
        self.body = b""
        self.is_vouched_for = False
        """It came through an embedded session's gate, so it is that session's whatever key it has."""
        self.relayed_by = ""
        """The key of the session that sent it on to this server, which pays whatever key it has."""
        self._router = router
        self._is_local = is_local
        self._has_body = False

    @property
    def is_local(self) -> bool:
        """It comes from a program on this machine, which may call without a virtual key."""
        return self._is_local(self.request)

    @property
    def is_dry_run(self) -> bool:
        """It is priced and admitted like any call, but nothing goes to the provider."""
        return DRY_RUN in self.request.headers

    async def read_body(self) -> None:
        """Reads it once. A virtual key in it moves to `presented`."""
        if self._has_body:
            return
        headers, provider = self.request.headers, self.route.provider
        if "upgrade" in headers and headers["upgrade"].lower() == "websocket":
            # 426 is the status that makes Codex fall back to plain requests at once.
            raise invalid_request("WebSockets cannot be metered; use plain HTTP requests.", 426)
        self.body, self._has_body = await bodies.read_body(self.request, provider.max_body), True
        if provider.key_field:
            self.body = take_from_body(self.body, provider.key_field, self.presented)

    def release_body(self) -> None:
        self.body = b""
        bodies.release(self.request)

    def follow(self, state: ProxyState) -> bool:
        """Moves to the current configuration, and says whether that is another one.

        The provider is looked up again, since a new price or key must go with the origin it was made for.
        """
        current = state.configuration()
        if current is self.configuration:
            return False
        route, fresh = self.route, self._router(self.request, current)
        route.provider, route.asked, route.may_borrow = fresh.provider, fresh.asked, fresh.may_borrow
        self.configuration = current
        return True


Ingress = Callable[[ProxyState, BaseRequest], Awaitable[Inbound]]

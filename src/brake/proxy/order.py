"""A call on its way in: priced, then admitted."""

import asyncio
from typing import TYPE_CHECKING

import aiohttp
import xxhash
from aiohttp.web import BaseRequest
from msgspec.structs import replace

from brake.agents import recognition
from brake.core.errors import BrakeError, invalid_request, unavailable, unpriced
from brake.core.scopes import Payer
from brake.core.text import printable
from brake.core.windows import now_ms
from brake.formats.base import Outbound, Quote, Request
from brake.ledger import messages
from brake.ledger.admission import LAST_STEP, Grant, HoldRequest, Reprice, StepDown
from brake.ledger.decision import Count
from brake.ledger.keys import Key
from brake.policy import loop_detection
from brake.providers.base import UpstreamRequest
from brake.proxy import callers
from brake.proxy.ingress.bodies import read_body
from brake.proxy.ingress.local import is_local
from brake.proxy.ingress.routes import find_route
from brake.proxy.upstream import Attempt

if TYPE_CHECKING:
    from brake.proxy.service import Proxy


COUNT_SECONDS = 20
DRY_RUN = "X-Brake-Dry-Run"
_PASSING_FAULTS = (408, 409, 429)


class Order:
    quote: Quote
    """What will be sent, which after a downgrade is not `original`."""
    original: Quote
    fingerprint: int

    def __init__(self, proxy: "Proxy", request: BaseRequest, call_id: str) -> None:
        self.id = call_id
        self._proxy = proxy
        self._request = request
        self._configuration = proxy.configuration()
        self.route = find_route(request, self._configuration.providers)
        self._presented = callers.take_credentials(request, self.route)
        self.secrets = self._presented.own
        self.payer = Payer(self.route.provider.id)
        self.keyless = False
        self.dry_run = DRY_RUN in request.headers
        """It is priced and admitted like any call, but nothing goes to the provider."""
        self.projected = 0
        """What the prompt is likely to cost."""
        self._key: Key | None = None
        self._lend = False
        self._body = b""
        self._conversation: int | None = None

    async def identify(self) -> None:
        proxy, request, presented = self._proxy, self._request, self._presented
        provider = self.route.provider
        if provider.key_field:
            body = await read_body(request, provider.max_body)
            self._body = callers.take_from_body(body, provider.key_field, presented)
        key = await proxy.ledger.key(presented.token) if presented.token else None
        if proxy.session is not None:
            is_own_key = key is not None and key.id == proxy.session.id
            if not is_own_key and not (is_local(request) and (presented.own or not provider.needs_key)):
                raise messages.invalid_key("is not this session's, and the call has no credential of its own")
            self._key, self._lend = proxy.session, is_own_key and not presented.own
            self.payer = proxy.session.payer(provider.id)
        elif key is not None:
            self._key, self._lend = key, not presented.own
            session = key.session or recognition.session_of(request.headers)
            self.payer = Payer(provider.id, key.agent, session, key.id, key.parent_id)
        elif presented.token:
            raise messages.invalid_key("is unknown")
        elif proxy.is_open() and is_local(request) and (presented.own or provider.error_style != "plain"):
            self.keyless = True
            self.payer = Payer(
                provider.id, recognition.agent_of(request.headers), recognition.session_of(request.headers)
            )
        else:
            raise messages.invalid_key("is missing")

    async def read(self) -> None:
        if "upgrade" in self._request.headers and self._request.headers["upgrade"].lower() == "websocket":
            # 426 is the status that makes Codex fall back to plain requests at once.
            raise invalid_request("WebSockets cannot be metered; use plain HTTP requests.", 426)
        if not self.route.provider.key_field:
            self._body = await read_body(self._request, self.route.provider.max_body)

    async def admit(self) -> Grant:
        """Returns with a committed hold, or raises with none."""
        ledger = self._proxy.ledger
        step = await self._price()
        count_failed = False
        while True:
            verdict = await ledger.admit(self._ask(step))
            if isinstance(verdict, Grant):
                return verdict
            if isinstance(verdict, Reprice):
                step = await self._price()
            elif isinstance(verdict, Count):
                count_failed = not await self._count()
            elif isinstance(verdict, StepDown):
                step = verdict.step
                self.quote = self._configuration.ladders.step(self.payer.provider, self.original, step)
            elif isinstance(verdict, BrakeError):
                if verdict.kind == "budget_exceeded" and self.quote is not self.original:
                    self.quote, step = self.original, LAST_STEP  # It may fit only without the step.
                elif verdict.kind == "budget_exceeded" and count_failed:
                    raise unavailable(
                        "the provider's token counter failed, and the call needs it. Try again."
                    )
                else:
                    raise verdict

    async def send(self, outbound: Outbound, attempt: Attempt, method: str = "") -> aiohttp.ClientResponse:
        provider = self.route.provider
        request = UpstreamRequest(
            provider.base_url,
            method or self._request.method,
            outbound.path,
            list(self.route.query),
            self._presented.headers.copy(),
            outbound.body,
        )
        if self._secret:
            await self._configuration.credentials.authorize(provider, self._secret, request)
        return await self._proxy.upstream.send(provider, request, attempt)

    def conversation(self) -> int:
        if self._conversation is None:
            self._conversation = self.original.conversation()
        return self._conversation

    def release(self) -> None:
        """Lets go of the prompt once it is sent, as a stream can stay open for many minutes."""
        self.conversation()
        self._body = b""
        self.original.release()
        self.quote.release()

    async def _price(self) -> int:
        """Returns the ladder step to start from."""
        try:
            self._quote()
        except BrakeError:
            # A kill or a dead key outranks this, and a price or credential may just have been added.
            await self._proxy.ledger.check(self.payer)
            if self._proxy.configuration() is self._configuration:
                raise
            self._quote()
        return 0 if self._configuration.ladders.place(self.payer.provider, self.quote.model) else LAST_STEP

    def _quote(self) -> None:
        configuration = self._proxy.configuration()
        if configuration is not self._configuration:
            # A new price or key must go with the definition and origin that it was made for.
            self.route.provider = find_route(self._request, configuration.providers).provider
            self._configuration = configuration
        route, headers = self.route, self._presented.headers
        secret = (
            configuration.credentials.secret(route.provider, self._key) if self._lend and self._key else ""
        )
        self.secrets = [secret] if secret else self._presented.own
        account = xxhash.xxh3_64_intdigest(self.secrets[0].encode(errors="replace")) if self.secrets else 0
        request = Request(
            self._request.method,
            route.path,
            route.query,
            headers,
            self._body,
            now_ms(),
            account,
            recognition.thread_of(headers),
        )
        self.quote = self.original = route.provider.quote(request, configuration.prices)
        demand = self.quote.demand
        self.projected = demand.projected or demand.prompt
        if demand.open_ended and (configuration.settings.strict or (self._key and self._key.strict)):
            raise unpriced(
                "This call's cost has no bound, and strict mode is on",
                "It uses a tool or feature that the provider runs, such as web search.",
            )
        self._secret = secret
        watched = not self.quote.free and (self.payer.key_id or self.payer.session)
        self.fingerprint = self.quote.fingerprint() if watched else 1
        self._streak = loop_detection.streak(self.quote) if watched else None

    def _ask(self, step: int) -> HoldRequest:
        configuration, quote, demand = self._configuration, self.quote, self.quote.demand
        if not configuration.settings.fit_output:
            demand = replace(demand, least=demand.asked)
        return HoldRequest(
            self.id,
            self.payer,
            printable(quote.model, 200),
            demand,
            configuration.policy.revision,
            self.fingerprint,
            self._streak,
            free=quote.free,
            greedy=self._proxy.cuts.was_cut(self.payer, self.conversation),
            step=step,
            cheapest=configuration.ladders.is_cheapest(self.payer.provider, quote.model),
        )

    async def _count(self) -> bool:
        """Asks the provider's free token counter. False if it failed for now."""
        if self.dry_run:
            self.quote.counted(None)
            return True
        status, body = 503, b""
        try:
            async with asyncio.timeout(COUNT_SECONDS):
                async with await self.send(self.quote.count_request(), Attempt(), "POST") as reply:
                    status, body = reply.status, await reply.read()
        except (aiohttp.ClientError, TimeoutError, BrakeError):
            pass
        self.quote.counted(body if status == 200 else None)
        self.projected = self.quote.demand.projected or self.projected
        return status < 500 and status not in _PASSING_FAULTS

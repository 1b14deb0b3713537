"""An admitted call's dealings with the provider: forward, meter, relay, and the one end of its hold."""

import asyncio
import io
import time
from collections.abc import Callable
from contextlib import suppress

import aiohttp
from aiohttp.web import BaseRequest, Response, StreamResponse
from msgspec.structs import astuple
from multidict import CIMultiDict

from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.core.money import DOLLAR, micros_down, micros_up
from brake.core.text import printable
from brake.ledger.admission import Grant
from brake.ledger.settlement import Ending, Settlement, Shrink
from brake.ledger.writer import Writer
from brake.proxy import refusals
from brake.proxy.order import Order
from brake.proxy.scrub import Scrubber
from brake.proxy.upstream import Attempt

MAX_REPLY = 256 * 1024 * 1024
_MOST_COST = 1_000_000 * DOLLAR  # A nonsense usage figure must not overflow the ledger's columns.
_MOST_TOKENS = 10**12
_TIGHT = 50  # With room for this many holds like its own, nobody is waiting for a call's money.


class Exchange:
    def __init__(self, ledger: Writer, request: BaseRequest, order: Order, grant: Grant) -> None:
        self._ledger = ledger
        self._request = request
        self._order = order
        self._grant = grant
        self._started = time.monotonic()
        self._reply: aiohttp.ClientResponse | None = None
        self._status = 0
        self._is_model = order.route.provider.error_style != "plain"
        self._stream: StreamResponse | None = None
        self._attempt = Attempt()
        self._input_known = False
        self._recorded: asyncio.Future[int | None] | None = None
        self.meter = order.quote.meter(grant.limit)
        self.client_left = False
        self.settlement: Settlement | None = None
        self.remaining = grant.remaining
        self.upstream_seconds = 0.0

    @property
    def is_streaming(self) -> bool:
        """The client has the head of a reply, so a refusal can only go in the stream."""
        return self._stream is not None

    async def run(self, on_end: Callable[[], None]) -> StreamResponse:
        """`on_end` is called once the provider has nothing more to bill."""
        if self._order.dry_run:
            raise BrakeError("invalid_request", "brake: this dry run would have been sent.", status=412)
        provider = self._order.route.provider.id
        try:
            outbound = self._order.quote.outbound(self._grant.limit)
            reply = self._reply = await self._order.send(outbound, self._attempt)
            self._status = reply.status
            scrubber = Scrubber(self._order.secrets, self._is_model and reply.status < 300)
            if self._order.quote.streamed and reply.status < 300:
                del outbound
                self._order.release()
                return await self._relay(reply, scrubber, on_end)
            return await self._pass_whole(reply, scrubber, on_end)
        except (aiohttp.ClientError, TimeoutError, BrakeError) as error:
            # The error's own text may hold the URL, and a key in it.
            if isinstance(error, TimeoutError) or getattr(error, "kind", "") == "upstream_timeout":
                self._end("timeout", None if self.meter.bills_timeouts else Charge(0))
                raise BrakeError("upstream_timeout", f"brake: {provider} did not answer in time.") from None
            if isinstance(error, BrakeError):
                raise
            cause = "broke off its reply"
            raise BrakeError("upstream_unavailable", f"brake: {provider} {cause}.") from None

    async def finish(self, ending: Ending) -> None:
        """Every exit comes here. `ending` says why the reply is unfinished, if it is."""
        if self._reply is not None:
            self._reply.close()
        if not self._attempt.sent:
            self._end("unsent", Charge(0))
        elif not self.meter.may_bill(self._status):
            self._end("rejected", Charge(0))
        elif self.settlement is None:
            # Only a stream stops when its connection closes. Any other call may run on, and bill in full.
            self._end(ending, self._estimate() if self._order.quote.streamed else None)
        await self._written()

    async def end_stream(self, error: BrakeError | None) -> StreamResponse:
        """Ends a cut stream: with the reason if Brake cut it, else as abruptly as it broke."""
        stream = self._stream or StreamResponse()
        if error is not None and not error.kind.startswith("upstream_"):
            with suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(1):
                    await stream.write_eof(
                        self.meter.stop_events(error, refusals.wording(error, self._request.headers))
                    )
                    return stream
        if self._request.transport is not None:
            self._request.transport.close()
        return stream

    async def _pass_whole(
        self, reply: aiohttp.ClientResponse, scrubber: Scrubber, on_end: Callable[[], None]
    ) -> Response:
        buffer = io.BytesIO()
        while not reply.content.at_eof():
            buffer.write(await reply.content.readany())
            if buffer.tell() > MAX_REPLY:
                raise aiohttp.ClientPayloadError
        on_end()
        body = buffer.getvalue()
        self.meter.read(reply.status, reply.headers, body)
        charge = self.meter.charge()
        rejected = (reply.status >= 300 or self.meter.rejected) and charge and not charge.cost
        self._end("rejected" if rejected else "complete", charge)
        await self._written()
        headers = self._headers(reply, scrubber)
        headers["X-Brake-Cost-Micros"] = str(micros_up(self.cost))
        if not self._is_model:
            body = self._with_links_rewritten(body, headers)
        return Response(status=reply.status, body=scrubber.body(body), headers=headers)

    def _with_links_rewritten(self, body: bytes, headers: CIMultiDict[str]) -> bytes:
        route = self._order.route
        behind_tls = self._request.headers.get("X-Forwarded-Proto") == "https"
        proxy_url = f"{'https' if behind_tls else self._request.scheme}://{self._request.host}/{route.prefix}"
        for name in ("Link", "Location"):
            for value in headers.popall(name, ()):
                link = route.provider.rewrite_reply(value.encode(errors="replace"), proxy_url)
                headers.add(name, link.decode())
        return route.provider.rewrite_reply(body, proxy_url)

    async def _relay(
        self, reply: aiohttp.ClientResponse, scrubber: Scrubber, on_end: Callable[[], None]
    ) -> StreamResponse:
        meter, content = self.meter, reply.content
        stream = self._stream = StreamResponse(status=reply.status, headers=self._headers(reply, scrubber))
        try:
            await stream.prepare(self._request)
        except ConnectionError:
            self.client_left = True
        while chunk := await content.readany():
            events = meter.feed(chunk)
            if meter.finished and self.settlement is None:
                on_end()  # Settled before the last event goes out, as the client may exit on seeing it.
                charge = meter.charge()
                self._end("rejected" if charge == Charge(0) else "complete", charge)
                await self._written()
            elif meter.input_known and not self._input_known:
                self._input_known = True
                self._shrink()
            if events and not self.client_left:
                try:
                    await stream.write(scrubber.body(events))
                except ConnectionError:
                    self.client_left = True
            if meter.overran and not meter.finished:
                self._end("complete", self._estimate(), cut=True)
                raise BrakeError(
                    "budget_held", "brake: the reply was cut, as it passed the money held for it."
                )
            if self.client_left and meter.input_known:
                return stream
        on_end()
        rest = meter.flush()
        if meter.finished or reply.content_type != "text/event-stream":
            self._end("complete", meter.charge())
        await self.finish("broken")
        with suppress(ConnectionError):
            await stream.write_eof(scrubber.body(rest))
        return stream

    @property
    def cost(self) -> int:
        if self.settlement is None:
            return 0
        return self._grant.hold if self.settlement.charge is None else self.settlement.charge.cost

    def _headers(self, reply: aiohttp.ClientResponse, scrubber: Scrubber) -> CIMultiDict[str]:
        order, grant = self._order, self._grant
        headers = scrubber.headers(reply.headers)
        headers["X-Brake-Request-Id"] = order.id
        if self.remaining is not None:
            headers["X-Brake-Remaining-Micros"] = str(micros_down(self.remaining))
        if grant.limit < order.quote.demand.asked:
            headers["X-Brake-Output-Limit"] = str(grant.limit)
        if order.quote is not order.original:
            headers["X-Brake-Original-Model"] = printable(order.original.model, 200)
        if grant.warning:
            headers["X-Brake-Budget-Warning"] = grant.warning
        return headers

    def _shrink(self) -> None:
        """A cache hit frees most of a hold, which lets waiting calls go."""
        grant = self._grant
        if grant.remaining is not None and grant.remaining < _TIGHT * grant.hold:
            ceiling = self.meter.ceiling()
            if ceiling is not None and ceiling < grant.hold:
                self._grant = Grant(grant.limit, ceiling, grant.remaining, grant.warning)
                self._ledger.record(Shrink(self._order.id, ceiling))

    def _estimate(self) -> Charge | None:
        charge = self.meter.estimate(int((time.monotonic() - self._started) * 1000))
        if charge is not None:
            charge.cost, charge.estimated = min(charge.cost, self._grant.hold), True
        return charge

    def _end(self, ending: Ending, charge: Charge | None, cut: bool = False) -> None:
        """Ends the hold, the first time that it is called."""
        if self.settlement is not None:
            return
        order = self._order
        self.upstream_seconds = time.monotonic() - self._started
        cut = cut or (self.meter.hit_limit and self._grant.limit < order.quote.demand.asked)
        self.settlement = Settlement(
            order.id, ending, _storable(charge), self._status, cut, order.fingerprint
        )
        self._recorded = None if order.quote.free else self._ledger.record(self.settlement)

    async def _written(self) -> None:
        if self._recorded is not None:
            recorded, self._recorded = self._recorded, None
            self.remaining = await recorded


def _storable(charge: Charge | None) -> Charge | None:
    if charge is None:
        return None
    cost, model, _, *tokens, saved = astuple(charge)
    if min(cost, *tokens) < 0 or max(cost, abs(saved)) > _MOST_COST or max(tokens) > _MOST_TOKENS:
        return None
    charge.model = printable(model, 200)
    return charge

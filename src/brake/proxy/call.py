"""One call: identify, price, admit, forward, meter, settle.

A call outlives a client that leaves. To cut it is to cancel its task, which then settles and answers.
"""

import asyncio
import logging
import time
import traceback
from typing import TYPE_CHECKING, cast

from aiohttp.web import BaseRequest, Response, StreamResponse

from brake.core import ids
from brake.core.errors import STOPS, BrakeError
from brake.core.money import micros_up
from brake.core.text import printable
from brake.ledger.settlement import Ending
from brake.ledger.stops import Stop
from brake.proxy import refusals
from brake.proxy.exchange import Exchange
from brake.proxy.order import Order
from brake.proxy.reports import CallReport

if TYPE_CHECKING:
    from brake.proxy.service import Proxy

log = logging.getLogger("brake")

READ_ON_SECONDS = 30.0
_RELAYPLANE_PATHS = ("/v1/messages", "/v1/chat/completions")


class Call:
    def __init__(self, proxy: "Proxy", request: BaseRequest) -> None:
        self._proxy = proxy
        self._request = request
        self._report = CallReport(ids.new_call_id())
        self._started = time.monotonic()
        self._order: Order | None = None
        self._exchange: Exchange | None = None
        self._cut_by: BrakeError | None = None
        self._may_cut = True
        self._left = False
        self._patience: asyncio.TimerHandle | None = None
        self.task = cast("asyncio.Task[object]", asyncio.current_task())

    async def run(self) -> StreamResponse:
        proxy, ledger = self._proxy, self._proxy.ledger
        response: StreamResponse | None = None
        error: BrakeError | None = None
        try:
            if self._request.raw_path.startswith("/custom/"):
                await ledger.look(lambda _: None)  # Its definition is policy, which may just have changed.
            order = self._order = Order(proxy, self._request, self._report.id)
            await order.identify()
            ledger.running[order.id] = (order.payer, self._barred)
            await order.read()
            read_at = time.monotonic()
            grant = await order.admit()
            self._report.admission_ms = round((time.monotonic() - read_at) * 1000, 3)
            self._exchange = Exchange(ledger, self._request, order, grant)
            response = await self._exchange.run(self._past_cutting)
        except BrakeError as refusal:
            error = refusal
        except asyncio.CancelledError:
            self.task.uncancel()
            error = self._cut_by
        except Exception as bug:
            # Only the type and place are logged: an exception's text may quote the request.
            log.error(
                "%s in a call:\n%s", type(bug).__name__, "".join(traceback.format_tb(bug.__traceback__))
            )
            error = BrakeError("failed", "brake: an internal error ended this call.")
        await self._settle(error)
        if response is None:
            response = await self._refuse(error)
        self._tell(response, error)
        return response

    def client_left(self) -> None:
        """The provider bills on, so the call goes on too wherever that gives a better charge."""
        self._left = True
        exchange = self._exchange
        if exchange is None or self._order is None:
            self.cut(None)
            return
        exchange.client_left = True
        if exchange.meter.input_known and exchange.is_streaming:
            self.cut(None)
        elif self._order.quote.streamed and self._may_cut:
            self._patience = asyncio.get_running_loop().call_later(READ_ON_SECONDS, self.cut, None)

    def cut(self, error: BrakeError | None) -> None:
        if self._may_cut:
            self._may_cut = False
            self._cut_by = error
            self.task.cancel()

    def _barred(self, error: BrakeError) -> None:
        # A session's key is revoked as its agent exits, and what the agent left behind still settles exactly.
        if error.kind == "killed" or not self._left:
            self.cut(error)

    def _past_cutting(self) -> None:
        self._may_cut = False

    async def _settle(self, error: BrakeError | None) -> None:
        self._may_cut = False
        if self._patience is not None:
            self._patience.cancel()
        order, exchange, ledger = self._order, self._exchange, self._proxy.ledger
        if order is None:
            return
        ledger.running.pop(order.id, None)
        if exchange is not None:
            ending: Ending = "killed" if self._cut_by else "broken" if error else "left"
            await exchange.finish(ending)
            if exchange.settlement is not None and exchange.settlement.ending == "complete":
                self._proxy.cuts.note(order.payer, order.conversation, exchange.settlement.cut)
        if error is not None and (
            error.kind in STOPS or (error.kind == "invalid_key" and order.payer.key_id)
        ):
            await ledger.record(Stop(order.payer, error, 0 if exchange else order.projected))

    async def _refuse(self, error: BrakeError | None) -> StreamResponse:
        order = self._order
        if self._exchange is not None and self._exchange.is_streaming:
            return await self._exchange.end_stream(error)
        if error is None:
            return Response(status=503)  # Nobody is there to read it.
        style = order.route.provider.error_style if order else "plain"
        as_relayplane = order is not None and order.keyless and order.route.path in _RELAYPLANE_PATHS
        response = refusals.refusal(error, self._request.headers, style, as_relayplane)
        response.headers["X-Brake-Request-Id"] = self._report.id
        if self._exchange is not None:
            response.headers["X-Brake-Cost-Micros"] = str(micros_up(self._exchange.cost))
        elif error.kind == "budget_exceeded":
            response.headers["X-Brake-Remaining-Micros"] = str(
                max(0, error.fields["cap"] - error.fields["spent"])
            )
        return response

    def _tell(self, response: StreamResponse, error: BrakeError | None) -> None:
        report, order, exchange = self._report, self._order, self._exchange
        report.status = 0 if self._left else response.status
        report.total_ms = round((time.monotonic() - self._started) * 1000, 3)
        if order is not None:
            payer = order.payer
            report.provider, report.agent = payer.provider, payer.agent
            report.session, report.key_id = payer.session, payer.key_id
            report.model = printable(order.quote.model, 200) if hasattr(order, "quote") else ""
        if order is not None and exchange is not None and (settlement := exchange.settlement):
            report.outcome = "free" if order.quote.free else settlement.ending
            report.cost_micros = micros_up(exchange.cost)
            report.estimated = settlement.charge is None or settlement.charge.estimated
            report.upstream_ms = round(exchange.upstream_seconds * 1000, 3)
        elif error is not None:
            report.outcome, report.refused = error.kind, True
        for listener in self._proxy.listeners:
            listener(report)

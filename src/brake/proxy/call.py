"""One call, from its request to its record. `_phases` and `_serve` are the whole path.

A call outlives a client that leaves, if reading on gives a better charge. To abort a call is to cancel its
task, which then settles and answers.
"""

import asyncio
import logging
import time
import traceback
from typing import cast

from aiohttp.web import BaseRequest, Response, StreamResponse

from brake.core import ids
from brake.core.errors import STOPS, BrakeError
from brake.core.money import micros_up
from brake.core.text import printable
from brake.ledger.stops import Stop
from brake.proxy import pause_headers, refusals
from brake.proxy.admit import admit
from brake.proxy.endings import Cause
from brake.proxy.identify import Caller, identify
from brake.proxy.ingress.inbound import Inbound, Ingress
from brake.proxy.price import PricedCall, price
from brake.proxy.relay import Relay
from brake.proxy.reports import CallReport
from brake.proxy.state import ProxyState

log = logging.getLogger("brake")

READ_ON_SECONDS = 30.0


class Call:
    def __init__(self, state: ProxyState, request: BaseRequest) -> None:
        self.id = ids.new_call_id()
        self.task = cast("asyncio.Task[object]", asyncio.current_task())
        self._state = state
        self._request = request
        self._started = time.monotonic()
        self._admission_seconds = 0.0
        self._hold = state.ledger.hold()
        self._left = False
        self._may_abort = True
        self._aborted_by: BrakeError | None = None
        self._recorded: BrakeError | None = None
        self._read_on: asyncio.TimerHandle | None = None
        # What each phase has found, once it has run.
        self._inbound: Inbound | None = None
        self._caller: Caller | None = None
        self._priced: PricedCall | None = None
        self._relay: Relay | None = None

    async def _phases(self, ingress: Ingress) -> StreamResponse:
        state = self._state
        inbound = self._inbound = await ingress(state, self._request)
        caller = self._caller = await identify(state, inbound)  # 1. Identify.
        state.ledger.kill_watch.add(self.id, caller.payer, self._barred)
        await inbound.read_body()
        if (pauser := state.pauser) is None:
            return await self._serve(inbound, caller)
        while True:
            try:
                async with pauser.running():
                    return await self._serve(inbound, caller)
            except BrakeError as refusal:
                await self._record_refusal(_without_frames(refusal))
                if self._relay is not None and refusal.kind == "quota_reached":
                    self._start_over(caller)
                if self._relay is not None or not await pauser.park(refusal, self._is_childs):
                    raise

    def _start_over(self, caller: Caller) -> None:
        """The provider refused the call unbilled, and it is settled. To the ledger, a retry is another."""
        self.id, self._hold, self._relay = ids.new_call_id(), self._state.ledger.hold(), None
        self._state.ledger.kill_watch.add(self.id, caller.payer, self._barred)

    async def _serve(self, inbound: Inbound, caller: Caller) -> StreamResponse:
        state, kill_watch = self._state, self._state.ledger.kill_watch
        read_at, grant = time.monotonic(), None
        async with self._hold as hold:  # It charges the hold unless it is settled.
            while grant is None:
                priced = self._priced = await price(state, inbound, caller)  # 2. Price.
                grant = await admit(state, self.id, priced, hold)  # 3. Admit.
            kill_watch.add(self.id, caller.payer, self._barred, priced.quote.model)
            self._admission_seconds = time.monotonic() - read_at
            relay = self._relay = Relay(state, self.id, priced, hold, grant)
            try:
                reply = await relay.forward()  # 4. Forward.
                cause = await relay.meter(reply)  # 5. Meter.
            except BaseException as failure:
                cause = self._cause_of(failure)
                raise
            finally:
                kill_watch.discard(self.id)
                if cause != "finished":
                    relay.hang_up()
                hold.settle(relay.settlement(cause))  # 6. Settle.
        return await relay.deliver(reply, cause)

    async def run(self, ingress: Ingress) -> StreamResponse:
        response: StreamResponse | None = None
        error: BrakeError | None = None
        try:
            response = await self._phases(ingress)
        except BrakeError as refusal:
            error = _without_frames(refusal)
        except asyncio.CancelledError:
            self.task.uncancel()
            error = self._aborted_by
        except Exception as bug:
            # Only the type and the place are logged: an exception's text may quote the request.
            log.error(
                "%s in a call:\n%s", type(bug).__name__, "".join(traceback.format_tb(bug.__traceback__))
            )
            error = BrakeError("failed", "brake: an internal error ended this call; see Brake's log.")
        self._let_go()
        if response is None:
            await self._record_refusal(error)
            response = await self._refuse(error)
        self._report(response, error)
        return response

    def abort(self, reason: BrakeError | None) -> None:
        if self._may_abort:
            self._may_abort, self._aborted_by = False, reason
            self.task.cancel()

    def client_left(self) -> None:
        """The provider bills on, so the call goes on too wherever that gives a better charge."""
        self._left, relay = True, self._relay
        if relay is None or relay.can_estimate or self._hold.settlement is not None:
            self.abort(None)
        elif relay.call.quote.streamed and self._may_abort:
            self._read_on = asyncio.get_running_loop().call_later(READ_ON_SECONDS, self.abort, None)

    @property
    def _is_childs(self) -> bool:
        session, caller = self._state.session, self._caller
        return bool(session and caller and caller.payer.key_id != session.id)

    def _barred(self, refusal: BrakeError) -> None:
        # A session's key is revoked as its agent exits, and what the agent left behind still settles exactly.
        if refusal.kind != "invalid_key" or not self._left:
            self.abort(refusal)

    def _cause_of(self, failure: BaseException) -> Cause:
        if isinstance(failure, asyncio.CancelledError):
            return "aborted" if self._aborted_by else "left"
        if isinstance(failure, BrakeError):
            return "timeout" if failure.kind == "upstream_timeout" else "broken"
        return "bug"

    def _let_go(self) -> None:
        state, relay, settlement = self._state, self._relay, self._hold.settlement
        self._may_abort = False
        state.ledger.kill_watch.discard(self.id)
        if self._read_on is not None:
            self._read_on.cancel()
        if relay is not None:
            relay.hang_up()
            if relay.stream is not None:
                relay.stream.close()
            if settlement is not None and settlement.ending == "complete":
                state.truncated.note(relay.call.caller.payer, relay.call.conversation, settlement.truncated)

    async def _record_refusal(self, error: BrakeError | None) -> None:
        if error is None or error is self._recorded or self._caller is None:
            return
        self._recorded = error
        if error.kind in STOPS or (error.kind == "invalid_key" and self._caller.key):
            saved = self._priced.projected if self._priced and not self._relay else 0
            await self._state.ledger.writer.record(Stop(self._caller.payer, error, saved, bool(self._relay)))

    async def _refuse(self, error: BrakeError | None) -> StreamResponse:
        relay, route = self._relay, self._inbound.route if self._inbound else None
        if relay is not None and relay.stream is not None:
            return await relay.end_early(relay.stream, error)
        if error is None:
            return Response(status=503)  # Nobody is there to read it.
        is_keyless = self._caller is not None and self._caller.key is None
        response = refusals.of_call(error, self._request.headers, route, is_keyless)
        key_id = self._caller.payer.key_id if self._caller else ""
        response.headers.update(pause_headers.telling_of(error, key_id, self._request.headers))
        response.headers["X-Brake-Request-Id"] = self.id
        response.headers["X-Brake-Cost-Micros"] = str(micros_up(self._hold.cost))
        return response

    def _report(self, response: StreamResponse, error: BrakeError | None) -> None:
        report = CallReport(self.id, status=0 if self._left else response.status)
        report.admission_ms = round(self._admission_seconds * 1000, 3)
        report.total_ms = round((time.monotonic() - self._started) * 1000, 3)
        if self._inbound is not None:
            report.provider = self._inbound.route.provider.id
        if self._caller is not None:
            payer = self._caller.payer
            report.agent, report.session, report.key_id = payer.agent, payer.session, payer.key_id
        if self._priced is not None:
            report.model = printable(self._priced.quote.model, 200)
        if self._relay is not None and (settlement := self._hold.settlement):
            report.outcome = "free" if self._relay.call.quote.free else settlement.ending
            report.cost_micros = micros_up(self._hold.cost)
            report.estimated = settlement.charge is None or settlement.charge.estimated
            report.upstream_ms = round(self._relay.upstream_seconds * 1000, 3)
        elif error is not None:
            report.outcome, report.refused = error.kind, True
        for listener in self._state.listeners:
            listener(report)


def _without_frames(error: BrakeError) -> BrakeError:
    """They hold the body, in a cycle with the error that only the garbage collector would free."""
    each: BaseException | None = error
    while each is not None:
        each.__traceback__, each = None, each.__context__
    return error

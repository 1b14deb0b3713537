"""Phases 4 and 5: forwards an admitted call, and meters its reply while passing it on.

A relay never ends the hold. It keeps the facts that `endings` needs, and it keeps back the end of the reply
until the call is settled, because a client may exit as soon as it sees that.
"""

import time

from aiohttp.web import StreamResponse
from multidict import CIMultiDict

from brake.core.charges import MOST_COST, Charge
from brake.core.errors import BrakeError, invalid_request
from brake.core.windows import now_ms
from brake.formats.base import Meter
from brake.ledger import messages, quotas
from brake.ledger.admission import Grant
from brake.ledger.holds import LiveHold
from brake.ledger.settlement import Settlement
from brake.providers.plans import Shown
from brake.proxy import endings, pause_headers, refusals, replies
from brake.proxy.downstream import ClientStream
from brake.proxy.endings import Cause, Phase, Usage
from brake.proxy.price import PricedCall
from brake.proxy.scrub import Scrubber
from brake.proxy.state import ProxyState
from brake.proxy.upstream import Attempt, Reply

_TIGHT = 50  # With room for this many holds like its own, nobody is waiting for a call's money.
_NO_PLAN = Shown((), covered=False, exhausted=None)


class Relay:
    def __init__(
        self, state: ProxyState, call_id: str, call: PricedCall, hold: LiveHold, grant: Grant
    ) -> None:
        self.call = call
        self.stream: ClientStream | None = None
        """Set once the client has the head of a stream, after which a refusal can only go in that stream."""
        self.upstream_seconds = 0.0
        self._state = state
        self._id = call_id
        self._hold = hold
        self._grant = grant
        self._started = time.monotonic()
        self._attempt = Attempt()
        self._phase: Phase = "stream" if call.quote.streamed else "whole"
        self._reply: Reply | None = None
        self._plan = _NO_PLAN
        self._kept_back = b""
        self._at_end = False
        self._meter: Meter
        self._scrubber: Scrubber

    @property
    def can_estimate(self) -> bool:
        """The stream has reported its input, so reading on would not improve its charge."""
        return self.stream is not None and self._meter.input_known

    @property
    def _limited_by_a_cap(self) -> bool:
        """Rather than by the caller, or by the user's `--max-output`."""
        return self._grant.limit < self.call.demand.asked

    async def forward(self) -> Reply:
        call, limit = self.call, self._grant.limit
        if call.inbound.is_dry_run:
            raise BrakeError("invalid_request", "brake: this dry run would have been sent.", status=412)
        self._meter = call.quote.meter(limit)
        outbound = call.outbound(limit)
        reply = self._reply = await call.send(
            self._state, call.inbound.request.method, outbound, self._attempt
        )
        self._meter.begin(reply.headers)
        if call.subscription:
            self._plan = call.subscription.read(reply.status, reply.headers.items(), now_ms())
        if not self._meter.may_bill(reply.status):
            self._phase = "error"
        is_answer = call.provider.is_model_api and reply.status < 300
        # A model's output is changed only to hide a key that Brake lent.
        self._scrubber = Scrubber(call.secrets if call.caller.borrows or not is_answer else (), is_answer)
        return reply

    async def meter(self, reply: Reply) -> Cause:
        """Returns when the provider has nothing more to bill, or there is no reason to read on."""
        if self.call.quote.streamed and reply.status < 300:
            self.call.release()
            return await self._meter_stream(reply)
        self._kept_back = await replies.read_whole(self._state.upstream, self.call.provider, reply)
        self._meter.read(reply.status, reply.headers, self._kept_back)
        return "finished"

    def settlement(self, cause: Cause) -> Settlement:
        self.upstream_seconds = time.monotonic() - self._started
        if not self._attempt.sent:
            ending = endings.rule_for("unsent", cause, "missing").ending
            return Settlement(self._id, ending, Charge(0), fingerprint=self.call.fingerprint)
        meter, status = self._meter, self._reply.status if self._reply else 0
        reported = meter.charge() if cause == "finished" else None
        if reported is not None and not 0 <= reported.cost <= MOST_COST:
            reported = None
        rule = endings.rule_for(self._phase, cause, self._usage(cause, reported, status))
        match rule.charged:
            case "nothing":
                charge: Charge | None = Charge(0)
            case "usage":
                charge = reported
            case "estimate":
                charge = self._estimate()
            case "hold":
                charge = None
        truncated = (cause == "overran" or meter.hit_limit) and self._limited_by_a_cap
        learned = (self.call.account, meter.learned) if meter.learned else None
        settlement = Settlement(
            self._id, rule.ending, charge, status, truncated, self.call.fingerprint, learned
        )
        if subscription := self.call.subscription:
            quota, plan = self._grant.quota, self._plan
            settlement.covered = plan.covered and quota is not None and quota.frees_caps
            settlement.quota_readings = tuple(
                quotas.Reading(subscription.account, *each) for each in plan.windows
            )
        return settlement

    async def deliver(self, reply: Reply, cause: Cause) -> StreamResponse:
        """Gives the client what is left of the reply."""
        stream, scrubber = self.stream, self._scrubber
        if stream is None:
            if refusal := self._plans_refusal():
                raise refusal
            headers = self._headers(reply)
            return replies.whole(self.call, reply.status, headers, self._kept_back, self._hold.cost, scrubber)
        if cause == "overran" and not self._limited_by_a_cap:
            raise invalid_request(
                f"the reply was cut at the session's --max-output of {self.call.max_output} tokens."
            )
        if cause == "overran":
            raise BrakeError("budget_held", "brake: the reply was cut, as it passed the money held for it.")
        while cause == "finished" and not self._at_end and not stream.client_left:
            await stream.write(scrubber.body(self._kept_back))
            self._kept_back = await self._next_events(reply)
        await stream.end(scrubber.body(self._kept_back))
        return stream.response

    async def end_early(self, stream: ClientStream, error: BrakeError | None) -> StreamResponse:
        """The stream gives the reason, unless that is the provider's or the connection's own failure."""
        last_words = None
        if error is not None and error.kind != "failed" and not error.kind.startswith("upstream_"):
            last_words = self._meter.stop_events(
                error, refusals.wording(error, self.call.inbound.request.headers)
            )
        await stream.end_early(last_words)
        return stream.response

    def hang_up(self) -> None:
        """Ends a stream's billing. A reply that was read to its end keeps its connection for reuse."""
        if self._reply is not None:
            self._reply.close()

    async def _meter_stream(self, reply: Reply) -> Cause:
        meter, scrubber, shrunk = self._meter, self._scrubber, False
        response = StreamResponse(status=reply.status, headers=self._headers(reply))
        stream = self.stream = ClientStream(self.call.inbound.request, response)
        await stream.begin()
        while True:
            events = await self._next_events(reply)
            if meter.finished or self._at_end:
                self._kept_back = events
                return "finished" if meter.finished or reply.content_type != "text/event-stream" else "broken"
            if meter.input_known and not shrunk:
                shrunk = True
                self._shrink()
            await stream.write(scrubber.body(events))
            if meter.overran:
                return "overran"
            if stream.client_left and meter.input_known:
                return "left"

    async def _next_events(self, reply: Reply) -> bytes:
        if chunk := await self._state.upstream.read(self.call.provider, reply):
            return self._meter.feed(chunk)
        self._at_end = True
        return self._meter.flush()

    def _headers(self, reply: Reply) -> CIMultiDict[str]:
        scrubbed = self._scrubber.headers(reply.headers)
        return replies.headers_for(self._id, self.call, self._grant, self._hold.remaining, scrubbed)

    def _plans_refusal(self) -> BrakeError | None:
        """A plan's own 429 becomes a STOP for a session that has a quota, or that pauses or ends at one."""
        full, headers = self._plan.exhausted, self.call.inbound.request.headers
        if full is None or not (self._grant.quota or self._state.pauser or pause_headers.ON_CAP in headers):
            return None
        used = quotas.percent(full.used_basis_points)
        return messages.quota_reached(self.call.provider.id, full.name, used, full.resets_at, limit=0)

    def _shrink(self) -> None:
        """A cache hit frees most of a hold, which lets waiting calls go."""
        grant = self._grant
        is_tight = grant.remaining is not None and grant.remaining < _TIGHT * grant.hold
        if is_tight and (ceiling := self._meter.ceiling()) is not None:
            self._hold.shrink(ceiling)

    def _usage(self, cause: Cause, reported: Charge | None, status: int) -> Usage:
        if reported is None:
            return "unbilled" if cause == "timeout" and not self._meter.bills_timeouts else "missing"
        is_error = (
            status >= 300 or self._meter.rejected or (self.stream is not None and reported == Charge(0))
        )
        return "unbilled" if is_error and not reported.cost else "reported"

    def _estimate(self) -> Charge | None:
        charge = self._meter.estimate(int(self.upstream_seconds * 1000))
        if charge is not None and self._hold.grant is not None:
            charge.cost, charge.estimated = min(charge.cost, self._hold.grant.hold), True
        return charge

"""Phase 3: asks the ledger for a hold, counting the prompt or stepping down a ladder if it says to."""

import asyncio
from contextlib import closing, suppress

from msgspec.structs import replace

from brake.agents import recognition
from brake.core.charges import MOST_COST
from brake.core.errors import BrakeError, invalid_request, unavailable, unpriced
from brake.core.money import usd
from brake.core.text import printable
from brake.formats.base import Quote
from brake.ledger.admission import LAST_STEP, Grant, HoldRequest, StepDown
from brake.ledger.decision import COMFORTABLE_LIMIT, Count, Reduce
from brake.ledger.holds import LiveHold
from brake.proxy import pause_headers
from brake.proxy.price import PricedCall
from brake.proxy.replies import read_whole
from brake.proxy.state import ProxyState
from brake.proxy.upstream import Attempt

COUNT_SECONDS = 20
_PASSING_FAULTS = (408, 409, 429)


async def admit(state: ProxyState, call_id: str, call: PricedCall, hold: LiveHold) -> Grant | None:
    """Returns once the hold is committed, or with None if the call must be priced again. Raises a refusal."""
    payer, ladders = call.caller.payer, call.configuration.ladders
    if refusal := _inadmissible(call):
        await state.ledger.check(payer, call.quote.model)  # A kill or a dead key outranks it.
        raise refusal
    step = 0 if ladders.place(payer.provider, call.quote.model) and not call.is_sealed else LAST_STEP
    counter_failed = False
    while True:
        match await hold.request(_hold_request(state, call_id, call, step)):
            case Grant() as grant:
                return grant
            case Count():
                counter_failed = not await _count(state, call)
                await _count_pages(call.quote)
            case Reduce(money):
                call.quote.reduce(money, may_open=not (counter_failed or _is_strict(call)))
            case StepDown(step):
                call.quote = ladders.step(payer.provider, call.original, step)
            case BrakeError(kind="budget_exceeded" | "killed") if call.quote is not call.original:
                call.quote, step = call.original, LAST_STEP  # The model that was asked for may still go.
            case BrakeError(kind="budget_exceeded") if counter_failed:
                raise unavailable("the provider's token counter failed, and the call needs it. Try again.")
            case BrakeError() as refusal:
                raise refusal
            case _:
                return None


def _inadmissible(call: PricedCall) -> BrakeError | None:
    demand = call.quote.demand
    if demand.hold(demand.least) > MOST_COST:
        return invalid_request(
            f"this call could cost more than {usd(MOST_COST)}, the limit for one call. Check its numbers."
        )
    least = demand.asked if call.is_sealed else demand.least
    takes_no_limit = demand.open_ended and demand.least == demand.asked  # Such as a compaction.
    if 0 < call.max_output < least and not takes_no_limit:
        return invalid_request(
            f"this call's output limit cannot be set below {least} tokens, and the session's --max-output is "
            f"{call.max_output}. The user can start the session with a higher one."
        )
    if demand.open_ended and _is_strict(call):
        return unpriced(
            "This call's cost has no bound, and strict mode is on",
            "It uses a tool that the provider runs, such as web search, or a model that can bill past its "
            "output limit. Leave that out, or turn strict mode off.",
        )
    return None


def _is_strict(call: PricedCall) -> bool:
    return call.configuration.settings.strict or bool(call.caller.key and call.caller.key.strict)


def _hold_request(state: ProxyState, call_id: str, call: PricedCall, step: int) -> HoldRequest:
    configuration, payer, quote, demand = call.configuration, call.caller.payer, call.quote, call.demand
    headers = call.inbound.request.headers
    greedy = state.truncated.has(payer, call.conversation)
    if call.is_sealed:
        demand = replace(demand, least=demand.asked, reducible=False, countable=False)
    elif not configuration.settings.fit_output:
        demand = replace(demand, least=demand.asked, reducible=demand.reducible and demand.unseen)
    elif (state.pauser and state.pauser.waits) or pause_headers.would_wait(headers):
        # It is better to pause than to get a reply that is cut short.
        least = demand.asked if greedy else max(demand.least, min(demand.asked, COMFORTABLE_LIMIT))
        demand = replace(demand, least=least, reducible=demand.reducible and demand.unseen)
    return HoldRequest(
        call_id,
        payer,
        printable(quote.model, 200),
        demand,
        configuration.policy.revision,
        call.fingerprint,
        call.streak,
        free=quote.free,
        greedy=greedy,
        step=step,
        conversation=call.conversation(),
        subagent=state.names.subagent(payer.key_id, recognition.subagent_of(headers)),
        patience=recognition.patience(headers),
        cheapest=configuration.ladders.is_cheapest(payer.provider, quote.model),
        subscriber=call.subscription.account if call.subscription else None,
    )


async def _count(state: ProxyState, call: PricedCall) -> bool:
    """Asks the provider's free token counter. False if it failed in a way that may pass."""
    request = call.quote.count_request()
    if request is None or call.inbound.is_dry_run:
        call.quote.counted(None)
        return True
    try:
        async with asyncio.timeout(COUNT_SECONDS):
            with closing(await call.send(state, "POST", request, Attempt())) as reply:
                status, body = reply.status, await read_whole(state.upstream, call.provider, reply)
    except (BrakeError, TimeoutError):
        status, body = 503, b""
    call.quote.counted(body if status == 200 else None)
    return status < 500 and status not in _PASSING_FAULTS


async def _count_pages(quote: Quote) -> None:
    if counter := quote.page_counter():
        with suppress(TimeoutError):
            quote.paged(await asyncio.wait_for(asyncio.to_thread(counter), COUNT_SECONDS))

"""What a session tells the person once its command has ended, and its summary line."""

import json
from collections.abc import Iterator

from brake.admin.sessions import SessionSummary
from brake.core.errors import BrakeError
from brake.core.money import amount_text, cost_text
from brake.core.scopes import SESSION, Scope
from brake.core.text import capitalized
from brake.intercept.tally import Tally
from brake.ledger.histories import LastStop
from brake.ledger.messages import once_ended
from brake.session.hosts import Host
from brake.session.options import Options

NOTABLE_WAIT_SECONDS = 3
REPEATED_REFUSALS = 3
"""An agent that stops as it should may still have had a side call refused beside its turn."""
_LIFTABLE = ("budget_exceeded", "killed", "loop_detected", "quota_reached")


def connections(tally: Tally) -> Iterator[str]:
    for host, cause, advice in tally.troubles:
        sentences = (capitalized(each).removesuffix(".") + "." for each in (cause, advice) if each)
        yield " ".join(["brake:", *([f"{host}:"] if host else []), *sentences])
    if tally.unmetered:
        yield (
            f"brake: paid hosts that were reached unmetered, so with no cap: {', '.join(tally.unmetered)}. "
            "To cap one, describe it with: brake custom-apis add"
        )
    if tally.blocked:
        yield (
            f"brake: paid hosts that Brake cannot meter, and blocked: {', '.join(tally.blocked)}. "
            "A stopped session blocks all of them, --strict those that --unmetered does not name, "
            "and --lock-network those that --allow-host does not."
        )
    if tally.locked_out:
        yield (
            f"brake: the network lock refused: {', '.join(tally.locked_out)}. "
            "To let one through, run with --allow-host HOST."
        )


def lines(host: Host, options: Options, ran: bool) -> Iterator[str]:
    outcome = host.outcome
    if isinstance(outcome, BrakeError):
        yield f"brake: the session could not be ended. {outcome.cause}"
        return
    if stop := outcome.stopped_by:
        yield from _stop_lines(outcome, stop)
        if options.on_cap == "refuse" and stop.type in _LIFTABLE and outcome.refused >= REPEATED_REFUSALS:
            yield other_modes(outcome.refused)
    if covered := outcome.covered_micros:
        yield f"brake: the subscription covered {cost_text(covered)} at list price, which no cap counted."
    if outcome.quota_unseen and outcome.calls:
        yield (
            "brake: warning: --quota saw no quota headers, so every call counted against the dollar caps. "
            "They come only on a Claude or ChatGPT login, and a gateway may drop them."
        )
    if cut := outcome.cut_replies:
        yield f"brake: {cut} {'reply was' if cut == 1 else 'replies were'} cut short to stay under a cap."
    if outcome.waited_seconds >= NOTABLE_WAIT_SECONDS:
        yield waiting(outcome.waited_seconds)
    if outcome.overrun_micros:
        yield f"brake: providers billed {cost_text(outcome.overrun_micros)} more than Brake had held."
    if estimated := outcome.estimated_calls:
        yield (
            f"brake: {estimated} of the calls had no exact usage, and cost an estimate: the provider's usage "
            "was missing, the reply was cut off, or a price is uncertain. See: brake calls"
        )
    if outcome.held_micros:
        yield f"brake: calls that were still running may add up to {cost_text(outcome.held_micros)}."
    if ran and not (outcome.calls or outcome.refused or host.tally.blocked):
        yield f"brake: no call was charged or stopped. {_unseen(options)}".rstrip()


def _stop_lines(outcome: SessionSummary, stop: LastStop) -> Iterator[str]:
    yield stop.message
    if advice := once_ended(stop.advice, outcome.session_id, outcome.key_id):
        yield advice
    if stop.type == "budget_exceeded" and Scope(SESSION, outcome.session_id).text in stop.message.split():
        yield "This session has ended. Give the next a larger --budget, or --on-cap wait to pause at it."


def waiting(seconds: int) -> str:
    return (
        f"brake: calls have waited {seconds} s for money that other calls held. Each holds the cost of its "
        "longest possible reply, so more run side by side with a low --max-output TOKENS, or a higher cap."
    )


def other_modes(refused: int) -> str:
    return (
        f"brake: {refused} calls were refused. To end the command at its first refusal, use --on-cap exit. "
        "To pause it until it can go on, use --on-cap wait."
    )


def _unseen(options: Options) -> str:
    if options.lock_network:
        return ""
    if options.intercept:
        return "A program that ignores both HTTPS_PROXY and its base URL is capped only with --lock-network."
    return "Interception is off, so a program that reads no base URL was not capped."


def summary(host: Host, exit_code: int) -> str:
    session, outcome = host.session, host.outcome
    fields: dict[str, object] = {
        "session": session.session_id,
        "keyId": session.key_id,
        "exitCode": exit_code,
    }
    if isinstance(outcome, BrakeError):
        fields["revokeError"] = outcome.message
    else:
        fields |= {
            "spentMicros": outcome.spent_micros,
            "spent": cost_text(outcome.spent_micros),
            "budget": amount_text(
                session.budget_micros if outcome.budget_micros is None else outcome.budget_micros
            ),
            "calls": outcome.calls,
            "refused": outcome.refused,
            "cutReplies": outcome.cut_replies,
            "overrunMicros": outcome.overrun_micros,
            "stoppedBy": outcome.stopped_by and outcome.stopped_by.type,
            "pausedSeconds": outcome.paused_seconds,
            "waitedSeconds": outcome.waited_seconds,
        }
    fields["unmeteredHosts"] = host.tally.unmetered
    fields["blockedHosts"] = [*host.tally.blocked, *host.tally.locked_out]
    return json.dumps({"brakeSession": fields}, separators=(",", ":"))

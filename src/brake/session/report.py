"""What a session tells the person, before its command starts and after it ends. Nothing comes in between."""

import json
import logging
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from brake.admin.minting import Session, SessionRequest
from brake.admin.sessions import SessionSummary
from brake.core import paths
from brake.core.errors import BrakeError
from brake.core.money import amount_text, cost_text
from brake.core.scopes import AGENT, SESSION, Scope
from brake.core.text import command, printable
from brake.intercept.hosts import HostSet
from brake.intercept.tally import Tally
from brake.ledger.histories import LastStop
from brake.ledger.messages import once_ended
from brake.session.hosts import Host
from brake.session.options import Options

NOTABLE_WAIT_SECONDS = 3
REPEATED_REFUSALS = 3
"""An agent that stops as it should may still have had a side call refused beside its turn."""
_LIFTABLE = ("budget_exceeded", "killed", "loop_detected", "quota_reached")
_LOG_LINES_KEPT = 20


def say(lines: Iterable[str]) -> None:
    text = "".join(printable(line, 4000) + "\n" for line in lines)
    with suppress(OSError):  # The terminal may have closed.
        os.write(2, text.encode(errors="replace"))


class DeferredLog(logging.Handler):
    """Keeps the proxy's complaints until the command ends, since they would garble an agent's screen."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: dict[str, None] = {}
        logging.getLogger().addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        wanted = record.name == "brake" and getattr(record, "event", "") != "alert"
        if wanted and len(self.lines) < _LOG_LINES_KEPT:
            self.lines["brake: " + record.getMessage().removeprefix("brake: ")] = None


def opening(
    host: Host, asked: SessionRequest, withheld: Collection[str], env: Mapping[str, str]
) -> Iterator[str]:
    session = host.session
    replaced = sorted(name for name in withheld if env.get(name) == session.token)
    removed = sorted(name for name in withheld if name not in env)
    line = f"brake: session {session.session_id} may spend {amount_text(session.budget_micros)}."
    if host.parent:
        line += f" It is a child of {host.parent.session}, whose budget it counts against too."
    elif replaced:
        line += f" The session key replaces {', '.join(replaced)}."
    if removed:
        line += f" Not passed on: {', '.join(removed)}."
    yield line
    for cap in host.allowed.scopes:
        if cap.remaining < session.budget_micros and cap.on_breach != "warn":
            yield f"brake: {cap.scope} has only {amount_text(cap.remaining)} left of its {cap.period} cap."
    for target in host.allowed.killed:
        yield f"brake: the kill switch is on for {target}, so calls will be refused."
    if (wanted := asked.day_budget_micros) is None:
        return
    if wanted != session.day_budget_micros or not session.has_day_cap:
        yield _day_cap_warning(session, wanted)


def _day_cap_warning(session: Session, wanted: int) -> str:
    scope = session.day_scope or Scope(AGENT, session.agent_id).text
    if not session.has_day_cap:
        return f"brake: warning: {scope} has no day cap, so --day-budget covers this session alone."
    change = command("cap", "set", scope, "--day", amount_text(wanted)[1:])
    is_applied = session.day_scope and wanted < session.day_budget_micros
    flag = "so --day-budget covers this session alone" if is_applied else "whatever --day-budget says"
    kept = amount_text(session.day_budget_micros)
    return f"brake: warning: {scope} keeps its day cap of {kept}, {flag}. An admin can run: {change}"


def withheld_keys(host: Host, unmetered: Collection[str], withheld: Collection[str]) -> Iterator[str]:
    """A warning for each provider that `--unmetered` lets by, while the command lacks its key."""
    named = HostSet(unmetered)
    for provider in host.providers:
        address = urlsplit(provider.base_url).hostname or ""
        names = [name for name in (*provider.key_variables, *provider.key_aliases) if name in withheld]
        if names and named.has(address, None):
            yield (
                f"brake: warning: {address} is unmetered, but the command does not get your {names[0]}. "
                f"To pass it on, run with --keep-env {names[0]}."
            )


def lock(allow_hosts: Iterable[str]) -> str:
    """A connection to an address, or to a port of this machine, may fail without Brake ever seeing it."""
    return (
        f"brake: the network is locked to {', '.join(['metered hosts', *allow_hosts])}. "
        "Any other host or local service needs --allow-host, as in --allow-host localhost:5432."
    )


def readable_admin_tokens() -> Iterator[str]:
    for path in paths.token_files():
        with suppress(OSError):
            if b'"adminToken"' in path.read_bytes():
                yield (
                    f"brake: warning: the agent can read the admin token in {path}, and could lift its own "
                    "caps with it. Use --isolate, or run the agent as another OS user."
                )


def connections(tally: Tally) -> Iterator[str]:
    for host, cause, advice in tally.troubles:
        sentences = (each[0].upper() + each[1:].removesuffix(".") + "." for each in (cause, advice) if each)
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


def closing(host: Host, options: Options, ran: bool) -> Iterator[str]:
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

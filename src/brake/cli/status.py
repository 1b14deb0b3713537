"""`brake status`."""

import io
import os
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress

import click

from brake.admin import status as operations
from brake.admin.balances import CapStatus
from brake.admin.me import Me, me
from brake.admin.operation import Nothing
from brake.admin.session_state import SessionState
from brake.admin.status import Status, StatusQuery
from brake.admin.times import instant_of
from brake.cli import access
from brake.cli.options import json_flag
from brake.cli.output import bar, print_json, print_table, say
from brake.cli.quotas import line_ending, print_quotas
from brake.core.errors import BrakeError
from brake.core.money import amount_text, cost_text
from brake.core.scopes import EACH_SESSION, ORG, PROVIDER, SESSION, Scope
from brake.core.windows import SECOND, now_ms, rough_duration
from brake.ledger.messages import resume_command

_SOFT = {"warn": "soft: only warns", "downgrade": "soft: the cheapest model runs on"}
_LISTED_APART = ("killed", "loop_detected")
_HOME, _ERASE_LINE, _ERASE_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"


@click.command()
@click.option("--scope", multiple=True, help="Only this scope's caps. Repeatable.")
@click.option("--line", is_flag=True, help="One short line, for a shell prompt or an agent's status line.")
@click.option("--watch", is_flag=True, help="Redraw every second, until Ctrl-C.")
@json_flag
def status(scope: tuple[str, ...], line: bool, watch: bool, as_json: bool) -> None:
    """Show every cap in force, and what is killed or paused.

    With BRAKE_KEY set, shows what that key may spend.
    """
    key = "" if scope else os.environ.get("BRAKE_KEY", "")
    client = access.client(key)
    print_state = print_json if as_json else _print_line if line else _print_status
    # The line is run at every prompt, so it does not read the caps of every key.
    query = StatusQuery(list(scope) or ([ORG] if line and not as_json else []))

    def show() -> None:
        print_state(client.call(me, Nothing()) if key else client.call(operations.status, query))

    _watch(show, in_place=sys.stdout.isatty() and not as_json) if watch else show()


def _watch(show: Callable[[], None], in_place: bool) -> None:
    """Each frame is written whole over the last, so nothing flickers. An outage is shown and outlasted."""
    with suppress(KeyboardInterrupt):
        if in_place:
            click.clear()
        while True:
            frame = io.StringIO()
            with redirect_stdout(frame if in_place else sys.stdout):
                try:
                    show()
                except BrakeError as error:
                    if error.status < 500:
                        raise
                    say(error.message, err=not in_place)
            if in_place:
                click.echo(
                    _HOME + frame.getvalue().replace("\n", f"{_ERASE_LINE}\n") + _ERASE_BELOW, nl=False
                )
            time.sleep(1)


def print_caps(caps: list[CapStatus]) -> None:
    if not caps:
        say(f"No cap is in force. Set one with: {access.program()} cap set org --day 50")
        return
    last = "Key name" if any(cap.key_name for cap in caps) else ""
    print_table(
        ("Scope", "Period", "Cap", "Spent", "Held", "Left", "Used", "Resets in", "Set in", last),
        ((*_row(cap), cap.key_name or "") for cap in caps),
        right=("Cap", "Spent", "Held", "Left"),
    )


def _row(cap: CapStatus) -> tuple[str | None, ...]:
    source = cap.source + (f" ({_SOFT[cap.on_breach]})" if cap.on_breach in _SOFT else "")
    if cap.scope == EACH_SESSION.text:
        return ("each client session", cap.period, amount_text(cap.hard), None, None, None, "", None, source)
    resets = cap.resets_at and _time_until(cap.resets_at)
    money = (
        amount_text(cap.hard),
        cost_text(cap.spent),
        cost_text(cap.held),
        cost_text(cap.remaining // 100 * 100),
    )
    return (cap.scope, cap.period, *money, bar(cap.spent, cap.hard), resets, source)


def _killed(state: Status | Me) -> list[str]:
    if isinstance(state, Status):
        return state.killed
    return (
        state.killed + [Scope(PROVIDER, name).text for name in state.killed_providers] + state.killed_in_part
    )


def _time_until(timestamp: str) -> str:
    return rough_duration(instant_of(timestamp) - now_ms())


def _held_up(state: Status | Me) -> list[SessionState]:
    if isinstance(state, Status):
        return state.sessions
    return [state.session] if state.session and state.session.state != "running" else []


def _session_line(session: SessionState) -> str:
    opening = f"{session.state.upper()}: {session.label}"
    if (stop := session.stop) is None:
        return f"{opening} is about to go on."
    ends = f", which is in {_time_until(stop.resets_at)}" if stop.resets_at else ""
    return f"{opening} waits for {stop.waits_for}{ends}. {stop.advice}".rstrip()


def _pause_flag(state: Status | Me) -> str:
    stops = [each.stop for each in _held_up(state) if each.state == "paused" and each.stop]
    if len(stops) != 1:
        return f"PAUSED ({len(stops)} runs) " if stops else "PAUSED " if state.paused else ""
    stop = stops[0]
    ways = ["a raise"] if stop.type == "budget_exceeded" else []
    if stop.resets_at:
        ways.append(f"the {stop.period or 'loop'} reset in {_time_until(stop.resets_at)}")
    return f"PAUSED (until {' or '.join(ways) or 'it is resumed'}) "


def _print_status(state: Status | Me) -> None:
    for target in _killed(state):
        say(f"KILLED: {target}. Lift it with: {resume_command(target)}")
    for pause in state.paused:
        left = rough_duration(pause.retry_after_sec * SECOND)
        say(
            f"PAUSED for {left}: {pause.target} {pause.reason}. Reset it with: {resume_command(pause.target)}"
        )
    for session in _held_up(state):
        if session.state == "paused" or (session.stop and session.stop.type not in _LISTED_APART):
            say(_session_line(session))
    if isinstance(state, Status):
        say(f"Spent today ({state.time_zone}): {cost_text(state.spent_today_micros)}")
    print_caps(state.scopes)
    print_quotas(state.quotas)


def _print_line(state: Status | Me) -> None:
    """The cap with the least left. A blocking cap comes before a soft one, as it is what stops the agent."""
    left_out = [EACH_SESSION.text, *(state.unused if isinstance(state, Me) else [])]
    caps = [cap for cap in state.scopes if cap.scope not in left_out]
    killed = _killed(state)
    targets = ORG if ORG in killed else killed[0] if len(killed) == 1 else f"{len(killed)} targets"
    flag = f"KILLED ({targets}) " if killed else _pause_flag(state)
    windows = line_ending(state.quotas)
    if caps:
        cap = min(caps, key=lambda each: (each.on_breach in _SOFT, each.hard - each.spent))
        labels = {SESSION: "session", ORG: cap.period}
        label = labels.get(Scope.of(cap.scope).kind, f"{cap.scope} {cap.period}")
        soft = ", soft" if cap.on_breach in _SOFT else ""
        say(f"brake {flag}{cost_text(cap.spent)} of {amount_text(cap.hard)} ({label}{soft}){windows}")
    else:
        today = (
            f"{cost_text(state.spent_today_micros)} today, no overall cap"
            if isinstance(state, Status)
            else "no cap"
        )
        say(f"brake {flag}{today}{windows}")

"""`brake cap` and `brake raise`."""

import shlex
from typing import Any

import click

from brake.admin import caps as operations
from brake.admin.balances import CapStatus
from brake.admin.caps import Amount, CapChange, CapRemoval, Raised, TopUp
from brake.admin.operation import Nothing
from brake.admin.stopped_session import RaiseBy, RaisedForSession, raise_for_session
from brake.cli.access import program, run
from brake.cli.options import DOLLARS, DOLLARS_OR_NONE, NONE, json_flag
from brake.cli.output import print_json, say
from brake.cli.status import print_caps
from brake.core.money import MICRO, cost_text
from brake.core.scopes import ORG
from brake.core.windows import PERIODS, Period
from brake.ledger.messages import raise_command, resume_command


@click.group(invoke_without_command=True)
@click.pass_context
def cap(context: click.Context) -> None:
    """Set, list and remove caps.

    A SCOPE is org (all traffic), project:NAME, user:NAME, model:PATTERN, agent:NAME, key:ID, sess:ID or
    prov:ID. In a PATTERN, * stands for any text. Quote it, as in 'model:claude-opus-*'.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_)


@cap.command("set")
@click.argument("scope", required=False)
@click.option("--hour", type=DOLLARS_OR_NONE, help="For each clock hour, or none.")
@click.option("--day", "--daily", type=DOLLARS_OR_NONE, help="For each calendar day, or none.")
@click.option("--week", type=DOLLARS_OR_NONE, help="For each week from Monday, or none.")
@click.option("--month", type=DOLLARS_OR_NONE, help="For each calendar month, or none.")
@click.option("--total", type=DOLLARS_OR_NONE, help="For all time, or none.")
@json_flag
def set_(scope: str | None, as_json: bool, **periods: Any) -> None:
    """Set caps, as in `brake cap set org --day 50` or `brake cap set project:shop --week 100`.

    `brake cap --help` lists the scopes. With no SCOPE, --day and --hour write the settings file's
    budget, which also caps each hour at $10 unless you give --hour.
    """
    given: dict[str, Any] = {
        period: None if value == NONE else Amount(value)
        for period, value in periods.items()
        if value is not None
    }
    if not given:
        raise click.UsageError("Give at least one of --hour, --day, --week, --month and --total.")
    caps = run(operations.set_caps, CapChange(scope or ORG, **given, in_settings=scope is None))
    if as_json:
        print_json(caps)
    else:
        print_caps(caps.items)
        _print_how_to_remove(caps.items, scope)
    if caps.note:
        say(f"brake: note: {caps.note}", err=True)


@cap.command("list")
@json_flag
def list_(as_json: bool = False) -> None:
    """List every cap in force, defaults included."""
    caps = run(operations.list_caps, Nothing())
    print_json(caps) if as_json else print_caps(caps.items)


@cap.command("rm")
@click.argument("scope", required=False)
@click.option("--hour", is_flag=True, help="Only the hourly cap.")
@click.option("--day", is_flag=True, help="Only the daily cap.")
@click.option("--week", is_flag=True, help="Only the weekly cap.")
@click.option("--month", is_flag=True, help="Only the monthly cap.")
@click.option("--total", is_flag=True, help="Only the total cap.")
@click.option("--period", type=click.Choice(PERIODS), multiple=True, help="Only this period's cap.")
@json_flag
def remove(scope: str | None, period: tuple[Period, ...], as_json: bool, **flags: bool) -> None:
    """Remove a scope's caps, or only some periods'."""
    periods = [each for each in PERIODS if flags[each] or each in period]
    if scope is None and not periods:
        raise click.UsageError("Give a SCOPE or a period. `cap rm org` removes every cap on all traffic.")
    removed = run(operations.remove_caps, CapRemoval(scope or ORG, periods, in_settings=scope in (None, ORG)))
    if as_json:
        return print_json(removed)
    say(f"Removed from {removed.scope}: {', '.join(removed.deleted) or 'nothing, as it had no such cap'}.")
    print_caps(removed.items)


@click.command("raise")
@click.argument("scope", required=False)
@click.option("--by", type=DOLLARS, required=True, help="How much to add.")
@click.option("--period", type=click.Choice(PERIODS), help="Only this period's cap.")
@json_flag
def raise_(scope: str | None, by: int, period: Period | None, as_json: bool) -> None:
    """Add money to a cap until it next resets, as in `brake raise --by 5`.

    With no SCOPE, raises the cap that stopped the one live session that is stopped or paused.
    """
    if scope is None and period:
        raise click.UsageError("--period needs a SCOPE.")
    if scope is None:
        raised: Raised = run(raise_for_session, RaiseBy(by))
    else:
        raised = run(operations.raise_caps, TopUp(scope, by, period))
    if as_json:
        return print_json(raised)
    print_caps(raised.items)
    if isinstance(raised, RaisedForSession):
        say(_what_follows(raised))
    for other in raised.binding:
        left, mend = (
            cost_text(other.remaining),
            raise_command(other.scope, other.period, cap=other.hard * MICRO),
        )
        say(f"The {other.period} cap on {other.scope} still binds, with {left} left: {mend}")
    for target in raised.killed:
        say(f"{target} is still killed: {resume_command(target)}")


def _what_follows(raised: RaisedForSession) -> str:
    session, left = raised.session, min(cap.remaining for cap in (*raised.items, *raised.binding))
    needed = (session.stop and session.stop.needed_micros) or 0
    if left < needed:
        return f"That may not be enough for {session.label}: its next call needs up to {cost_text(needed)}."
    return f"{session.label} {'goes on by itself' if session.state == 'paused' else 'can make calls again'}."


def _print_how_to_remove(caps: list[CapStatus], scope: str | None) -> None:
    own = [each.period for each in caps if each.scope == (scope or ORG)]
    if own:
        words = [program(), "cap", "set", *([scope] if scope else []), f"--{own[0]}", "none"]
        say(f"To remove one: {shlex.join(words)}")

"""`brake kill`, `resume` and `kills`."""

import logging
import os

import click

from brake.admin import kills as operations
from brake.admin.client import Client, Local, Remote
from brake.admin.control import KillRequest, control_kill
from brake.admin.kills import HistoryQuery, KillResult, Target
from brake.admin.operation import Context
from brake.cli.access import client, run
from brake.cli.options import DURATION, ago, json_flag, limit_option
from brake.cli.output import print_json, print_table, say, when
from brake.core.errors import BrakeError
from brake.core.scopes import ORG
from brake.core.session_guard import in_session
from brake.ledger.messages import resume_command


@click.command()
@click.argument("target", default=ORG)
@click.option("--reason", help="Kept in the history, and sent with the alert.")
@json_flag
def kill(target: str, reason: str | None, as_json: bool) -> None:
    """Refuse all calls, and abort those that are running, until `resume`.

    TARGET is org (everything, the default), project:NAME, user:NAME, model:PATTERN, agent:NAME, key:ID,
    sess:ID or prov:ID.
    """
    admin = client()
    killed = _kill(admin, Target(target, reason and reason[:500]))
    what = "all traffic through Brake" if target == ORG else target
    print_json(killed) if as_json else say(f"Killed {what}. Lift it with: {resume_command(target)}")
    for warning in killed.warnings:
        say(f"brake: warning: {warning}", err=True)
    if isinstance(admin, Local):
        _send_alerts(admin.context)
    if target == ORG:
        _warn_of_plain_agents()


def _kill(admin: Client, asked: Target) -> KillResult:
    """Without a token, a local server still takes a kill of everything at /control."""
    try:
        return admin.call(operations.kill, asked)
    except BrakeError as refusal:
        if refusal.kind not in ("unauthorized", "forbidden") or asked.target != ORG:
            raise
        try:
            Remote(os.environ["BRAKE_API_URL"], [""]).call(
                control_kill, KillRequest(True, reason=asked.reason)
            )
        except BrakeError:
            raise refusal from None
    return KillResult([ORG], [])


def _warn_of_plain_agents() -> None:
    from brake.agents.registry import PROFILES
    from brake.session.always_on.standing import is_installed, why_not_enabled

    if in_session():  # An agent must not be shown a way around the kill.
        return
    for name in (profile.name for profile in PROFILES):
        if is_installed(name, os.environ) and (reason := why_not_enabled(name, os.environ)):
            say(f"brake: warning: the kill may not reach a plain `{name}`. {reason}", err=True)


def _send_alerts(context: Context) -> None:
    """There may be no server to do it."""
    from brake.admin.alerted import subject_of
    from brake.alerts.sender import AlertSender

    warnings = logging.StreamHandler()
    warnings.setFormatter(logging.Formatter("brake: warning: %(message)s"))
    logging.getLogger("brake").addHandler(warnings)
    AlertSender(context.store, lambda: context.settings, subject_of).flush()


@click.command()
@click.argument("target", default=ORG)
@click.option("--loop-only", is_flag=True, help="Only end a loop pause, and leave any kill in force.")
@json_flag
def resume(target: str, loop_only: bool, as_json: bool) -> None:
    """Lift a kill, or end the pause after a loop.

    TARGET is as for `brake kill`, and org by default. `unkill` is the same command.
    """
    resumed = run(operations.reset_loop if loop_only else operations.resume, Target(target))
    if as_json:
        return print_json(resumed)
    if loop_only:
        said = f"Ended the loop pause of {target}." if resumed.lifted else f"{target} had no loop pause."
        say(f"{said} {resumed.note or 'Any kill stays in force.'}")
    elif resumed.note:
        say(
            f"Lifted what was on {target}."
            if resumed.lifted
            else f"{target} had no kill or loop pause to lift."
        )
        say(resumed.note)
    else:
        say(f"Resumed {target}." if resumed.lifted else f"{target} was not killed or paused.")
    for other in resumed.killed:
        say(f"{other} is still killed: {resume_command(other)}")


@click.command()
@click.option("--last", type=DURATION, default="7d", show_default=True, help="How far back, as in 12h or 7d.")
@limit_option(1000)
@json_flag
def kills(last: int, limit: int, as_json: bool) -> None:
    """List blocked calls and manual kills, newest first."""
    history = run(operations.list_kills, HistoryQuery(limit, since=ago(last)))
    if as_json:
        return print_json(history)
    if not history.events:
        return say("Nothing was blocked or killed in that time.")
    print_table(
        ("Time", "Reason", "Agent", "Session", "Target", "Calls", "Saved", "Note"),
        (
            (
                when(e.timestamp),
                e.reason,
                e.agent,
                e.session_id,
                e.target,
                e.count,
                f"${e.saved_usd:.4f}",
                e.note,
            )
            for e in history.events
        ),
        right=("Calls", "Saved"),
    )
    if history.nextCursor:
        say("There are more. Raise --limit to see them.", err=True)

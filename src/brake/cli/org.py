"""`brake org`."""

from typing import Any

import click
import msgspec
from msgspec import UNSET

from brake.admin import org as operations
from brake.admin.events import EventsQuery, events
from brake.admin.operation import Nothing
from brake.admin.org import LoopChange, OrgChange, OrgView
from brake.cli.access import run
from brake.cli.options import NONE_WORDS, json_flag, limit_option
from brake.cli.output import print_json, print_table, when


@click.group(invoke_without_command=True)
@json_flag
@click.pass_context
def org(context: click.Context, as_json: bool) -> None:
    """Show and set the time zone and the loop rule, and see who changed what."""
    if context.invoked_subcommand is None:
        context.invoke(show, as_json=as_json)


@org.command()
@json_flag
def show(as_json: bool) -> None:
    """Show the time zone and the loop rule."""
    _print(run(operations.show_org, Nothing()), as_json)


@org.command("set")
@click.option("--time-zone", help="Where hours, days and months begin, as in Europe/Sofia.")
@click.option("--name", help="The org's name.")
@click.option(
    "--identical", metavar="N|none", help="How many identical requests, or tool steps, make a loop."
)
@click.option(
    "--window-sec",
    metavar="N|none",
    help="The time in which --identical counts requests. For tool steps it is five times as long.",
)
@click.option("--per-minute", metavar="N|none", help="How many calls a session may make in a minute.")
@click.option("--cooldown-sec", metavar="N|none", help="How long a loop pauses its caller.")
@json_flag
def set_(time_zone: str | None, name: str | None, as_json: bool, **loop: str | None) -> None:
    """Change the time zone or the loop rule. `none` switches a rule off."""
    rule: dict[str, Any] = {
        key: None if value.lower() in NONE_WORDS else value
        for key, value in loop.items()
        if value is not None
    }
    if not (rule or time_zone or name):
        raise click.UsageError("Give something to set.")
    change = OrgChange(name or UNSET, time_zone or UNSET, LoopChange(**rule) if rule else UNSET)
    _print(run(operations.set_org, change), as_json)


@org.command()
@limit_option(50)
@json_flag
def audit(limit: int, as_json: bool) -> None:
    """List who changed what, newest first."""
    found = run(events, EventsQuery(limit))
    if as_json:
        return print_json(found)
    items = msgspec.to_builtins(found.items)
    rows = (
        (when(e["at"]), e["actor"], e["action"], e["target"], msgspec.json.encode(e["detail"]).decode())
        for e in items
    )
    print_table(("Time", "Who", "Action", "Target", "Detail"), rows)


def _print(view: OrgView, as_json: bool) -> None:
    if as_json:
        return print_json(view)
    loop = {
        f"loop.{name}": "off" if value is None else value
        for name, value in msgspec.to_builtins(view.loop).items()
    }
    print_table(("Setting", "Value"), ({"name": view.name, "timeZone": view.time_zone} | loop).items())

"""`brake spend` and `brake calls`."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_args

import click
import msgspec

from brake.admin import reports as operations
from brake.admin.reports import FILTERS, CallsQuery, CallView, Group, Spend, SpendItem, SpendQuery
from brake.cli.access import run
from brake.cli.options import DURATION, ago, csv_flag, json_flag
from brake.cli.output import bar, print_csv, print_json, print_table, say, when
from brake.core.errors import BrakeError
from brake.core.money import cost_text
from brake.core.text import counted

F = TypeVar("F", bound=Callable[..., Any])

USAGE_HEADINGS = ("In", "Cached", "Out", "Cost")
_HEADINGS = {"keyName": "Name"}


def _filters(command: F) -> F:
    tagged = "Only sessions with this tag. Repeatable."
    command = click.option("--tag", multiple=True, metavar="KEY=VALUE", help=tagged)(command)
    for name in reversed(FILTERS):
        command = click.option(f"--{name}", help=f"Only this {name}'s calls.")(command)
    return command


@click.command()
@click.option(
    "--by",
    "--group-by",
    metavar="GROUP",
    multiple=True,
    help=f"Group by {', '.join(get_args(Group))} or tag:KEY. Repeatable.",
)
@click.option(
    "--last", type=DURATION, default="30d", show_default=True, help="How far back, as in 12h or 7d."
)
@_filters
@csv_flag
@json_flag
def spend(
    by: tuple[str, ...], last: int, tag: tuple[str, ...], as_csv: bool, as_json: bool, **filters: Any
) -> None:
    """Show what was spent, in all and by day or another group."""
    try:
        groups = operations.groups_in(",".join(by)) or ["day"]
    except BrakeError as error:
        raise click.BadParameter(error.message.removeprefix("groupBy: "), param_hint="--by") from None
    report = run(operations.spend, SpendQuery(",".join(groups), ago(last), tag=list(tag), **filters))
    rows = [_flat(item) for item in report.items]
    names = [name for name in ("keyName", "user") if "key" in groups and name not in groups]
    if as_json:
        print_json(msgspec.to_builtins(report) | {"items": rows})
    elif as_csv:
        sums = [field.encode_name for field in msgspec.structs.fields(SpendItem) if field.required]
        print_csv([*groups, *sums, *names], rows)
    else:
        _print_spend(report, [*groups, *names])


@click.command()
@click.option("--last", type=DURATION, help="How far back, as in 12h or 7d.")
@click.option(
    "--limit", type=click.IntRange(1, 100_000), help="Show at most this many.  [default: 50; all with --csv]"
)
@_filters
@csv_flag
@json_flag
def calls(
    last: int | None, limit: int | None, tag: tuple[str, ...], as_csv: bool, as_json: bool, **filters: Any
) -> None:
    """List the calls that were forwarded, newest first."""
    query = CallsQuery(limit or (10_000 if as_csv else 50), start=ago(last), tag=list(tag), **filters)
    if as_csv and not as_json:
        print_csv(CallView.__struct_encode_fields__, _every_call(query, whole=limit is None))
        return None
    found = run(operations.calls, query)
    if as_json:
        return print_json(found)
    if not found.items:
        return say("No calls.")
    named = {"Key": "key_name", "User": "user", "Project": "project"}
    named = {title: name for title, name in named.items() if any(getattr(call, name) for call in found.items)}
    print_table(
        ("Time", "Provider", "Model", "Agent", "Session", *named, *USAGE_HEADINGS, "Notes"),
        (
            (
                *(when(call.at), call.provider, call.model, call.agent, call.session),
                *(getattr(call, name) for name in named.values()),
                *usage_cells(call),
                ", ".join(operations.notes(call)),
            )
            for call in found.items
        ),
        right=USAGE_HEADINGS,
    )
    if found.next_cursor:
        say("There are more. Raise --limit, or use --csv for all of them.", err=True)


def usage_cells(call: CallView) -> list[str]:
    """A call's cells under `USAGE_HEADINGS`."""
    tokens = (call.input_tokens + call.cache_write_tokens, call.cache_read_tokens, call.output_tokens)
    return [*(f"{count:,}" for count in tokens), cost_text(call.cost_micros)]


def _every_call(query: CallsQuery, whole: bool) -> Iterator[CallView]:
    while True:
        found = run(operations.calls, query)
        yield from found.items
        query.cursor = found.next_cursor
        if not whole or query.cursor is None:
            return


def _flat(item: SpendItem) -> dict[str, Any]:
    """With a field for each group, under the name that was typed."""
    fields: dict[str, Any] = msgspec.to_builtins(item)
    return fields | {f"tag:{name}": value for name, value in fields.get("tags", {}).items()}


def _print_spend(report: Spend, groups: list[str]) -> None:
    if report.items:
        most = max(item.cost_micros for item in report.items)
        print_table(
            (
                *(_HEADINGS.get(group, group[0].upper() + group[1:]) for group in groups),
                "Cost",
                "Calls",
                "Cache saved",
                "",
            ),
            (
                (
                    *map(_flat(item).get, groups),
                    *(
                        cost_text(item.cost_micros),
                        f"{item.requests:,}",
                        _share(item.saved_micros, item.cost_micros),
                    ),
                    bar(item.cost_micros, most),
                )
                for item in report.items
            ),
            right=("Cost", "Calls", "Cache saved"),
        )
    total = f"Total: {cost_text(report.total_micros)} in {counted(report.requests, 'call')}."
    share = _share(report.saved_micros, report.total_micros)
    saving = f" Caching saved {cost_text(report.saved_micros)}, {share} of the cost without it."
    say(total + saving if share else total)


def _share(saved: int, spent: int) -> str | None:
    return f"{saved * 100 // (saved + spent)}%" if saved > 0 else None

"""`brake sessions`: the list of runs, and a run's receipt."""

import os
from collections.abc import Sequence
from typing import Any, get_args

import click

from brake.admin import reports, runs_wording
from brake.admin.operation import In, Operation, Out
from brake.admin.runs import MOST_IN_A_PAGE, Runs, RunsQuery, RunView, StateFilter, list_runs
from brake.admin.runs_receipt import LAST, Part, Receipt, RunId, show_run
from brake.cli.access import client, run
from brake.cli.options import DURATION, ago, json_flag, limit_option
from brake.cli.output import bar, print_json, print_table, say, when
from brake.cli.reports import USAGE_HEADINGS, usage_cells
from brake.core import ids
from brake.core.errors import BrakeError
from brake.core.money import amount_text, cost_text
from brake.core.scopes import SESSION, Scope
from brake.core.text import counted
from brake.core.windows import SECOND, rough_duration


@click.group(invoke_without_command=True)
@click.option("--last", type=DURATION, help="Only runs that started this recently, as in 12h or 7d.")
@click.option("--project", metavar="NAME", help="Only this project's.")
@click.option("--user", metavar="NAME", help="Only this person's.")
@click.option("--agent", metavar="NAME", help="Only this agent's, such as claude.")
@click.option("--state", type=click.Choice(get_args(StateFilter)), help="Only those in this state.")
@click.option("--tag", metavar="KEY=VALUE", multiple=True, help="Only those with this tag. Repeatable.")
@limit_option(50)
@json_flag
def sessions(last: int | None, tag: tuple[str, ...], limit: int, as_json: bool, **filters: Any) -> None:
    """List runs, live and ended, newest first."""
    query = RunsQuery(start=ago(last), tag=list(tag), **filters)
    is_filtered = query != RunsQuery()
    context = click.get_current_context()
    if context.invoked_subcommand:
        if is_filtered:
            raise click.UsageError("Filters are for the list. `sessions show` takes an id, or last.")
        context.default_map = {"show": {"as_json": as_json}}
        return
    found = _newest(query, limit)
    if as_json:
        print_json(found)
    elif found.items:
        _print_runs(found)
    elif is_filtered:
        say("No run matches. List them all with: brake sessions")
    else:
        say("No runs yet. Start one with: brake session --budget 5 -- claude")


@sessions.command()
@click.argument("session", metavar="[ID|last]", default=LAST)
@json_flag
def show(session: str, as_json: bool) -> None:
    """Show a run's receipt: how it ended, and where the money went."""
    name = Scope.of(session.strip()).name_if(SESSION) or session.strip()
    if not ids.NAME.fullmatch(name) or not name.strip("."):
        raise BrakeError(
            "not_found", f"{name[:140]!r} is not a run's id.", advice="List them with: brake sessions"
        )
    receipt = _read(show_run, RunId(name))
    if as_json:
        return print_json(receipt)
    _print_head(receipt)
    if receipt.calls:
        _print_costs(receipt)


def _read(operation: Operation[In, Out], value: In) -> Out:
    """Inside a session it is the session's key that asks, so an agent is shown no other run."""
    key = os.environ.get("BRAKE_KEY") if os.environ.get("BRAKE_SESSION") else None
    return client(key).call(operation, value) if key else run(operation, value)


def _newest(query: RunsQuery, limit: int) -> Runs:
    items: list[RunView] = []
    while True:
        query.limit = min(limit - len(items), MOST_IN_A_PAGE)
        page = _read(list_runs, query)
        items += page.items
        query.cursor = page.next_cursor
        if query.cursor is None or len(items) >= limit:
            return Runs(items, query.cursor)


def _print_runs(found: Runs) -> None:
    """A column that no run has is left out."""
    rows = [
        {
            "Session": each.session,
            "Started": when(each.started_at),
            "Ran": runs_wording.what_ran(each),
            "Project": each.project,
            "User": each.user,
            "For": rough_duration(each.duration_ms),
            "Calls": f"{each.calls:,}",
            "Cost": cost_text(each.spent_micros),
            "State": runs_wording.outcome(each),
            "Inside": each.parent,
        }
        for each in found.items
    ]
    headings = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    print_table(headings, ([row[each] for each in headings] for row in rows), right=("For", "Calls", "Cost"))
    if found.next_cursor:
        say("There are more. Raise --limit, or narrow the list with --last or --project.", err=True)
    say("See a run's receipt with: brake sessions show ID", err=True)


def _print_head(found: Receipt) -> None:
    budget = "" if found.budget_micros is None else f", of a {amount_text(found.budget_micros)} budget"
    paused = rough_duration(found.paused_seconds * SECOND)
    lines = {
        "Session": found.session,
        "Inside": found.parent,
        "Ran": runs_wording.what_ran(found),
        "Agent": found.agent,
        "Project": found.project,
        "User": found.user,
        "Tags": ", ".join(f"{name}={value}" for name, value in found.tags.items()),
        "Started": when(found.started_at),
        "For": rough_duration(found.duration_ms) + (f", paused for {paused}" if found.paused_seconds else ""),
        "State": runs_wording.outcome(found),
        "Waits for": found.stop and f"{found.stop.waits_for}. {found.stop.advice}".rstrip(),
        "Refused": found.refused and counted(found.refused, "call"),
        "Cause": found.stop_message,
        "Cost": f"{cost_text(found.spent_micros)} in {counted(found.calls, 'call')}{budget}",
        "Covered": found.covered_micros and f"{cost_text(found.covered_micros)} of that, by a subscription",
        "Cache": " ".join(runs_wording.cache_sentences(found.cache)),
    }
    for label, text in lines.items():
        if text:
            say(f"{label:<10} {text}")


def _print_costs(found: Receipt) -> None:
    _print_parts("Model", found.by_model, found)
    if any(part.subagent for part in found.by_subagent):
        _print_parts("Subagent", found.by_subagent, found)
    if sum(not part.rest for part in found.by_conversation) > 1:
        _print_parts("Conversation", found.by_conversation, found)
    if found.children:
        own_calls = found.calls - sum(child.calls for child in found.children)
        _print_parts("Child session", found.children, found, [("outside them", found.own_micros, own_calls)])
    if found.dearest_calls:
        say("")
        print_table(
            ("Dearest calls", "Model", *USAGE_HEADINGS, "Notes"),
            (
                (when(call.at), call.model, *usage_cells(call), ", ".join(reports.notes(call)))
                for call in found.dearest_calls
            ),
            right=USAGE_HEADINGS,
        )
    if found.pruned_calls:
        say("")
        say(f"Pruned: {counted(found.pruned_calls, 'call')}, now known only by model, subagent and session.")


def _print_parts(
    heading: str, parts: Sequence[Part], whole: Receipt, more: Sequence[tuple[str, int, int]] = ()
) -> None:
    rows = [*((runs_wording.part_name(part), part.cost_micros, part.calls) for part in parts), *more]
    say("")
    print_table(
        (heading, "Calls", "Cost", ""),
        ((name, f"{calls:,}", cost_text(cost), bar(cost, whole.spent_micros)) for name, cost, calls in rows),
        right=("Calls", "Cost"),
    )

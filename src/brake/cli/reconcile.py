"""`brake reconcile`."""

import os
import re
import textwrap

import click

from brake.admin import reconcile as operations
from brake.admin.reconcile import MAX_DAYS, PART_ID, LedgerQuery, Provider, ReconcileQuery, Reconciliation
from brake.cli.access import program, refuse_inside_session, run
from brake.cli.options import DURATION, csv_flag, json_flag
from brake.cli.output import print_csv, print_json, print_table, say
from brake.core import paths
from brake.core.errors import BrakeError, invalid_input
from brake.core.money import cost_text
from brake.core.windows import DAY
from brake.policy.settings import file
from brake.reconcile import ADMIN_KEY_VARIABLES
from brake.reconcile.comparison import Day, verdict

_AMOUNTS = ("Billed", "Ledger", "Difference")
_MARKS = {"agrees": "", "billed_more": "billed more", "ledger_more": "ledger has more"}
_NOTE_WIDTH = 100


def _checked_id(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(PART_ID, value := value.strip()):
        raise click.BadParameter("give the provider's id for it, such as wrkspc_… or proj_…, not its name")
    return value


@click.command()
@click.argument("provider", type=click.Choice(list(ADMIN_KEY_VARIABLES), case_sensitive=False))
@click.option("--last", type=DURATION, default="7d", show_default=True, help="So many finished UTC days.")
@click.option(
    "--workspace", metavar="ID", callback=_checked_id, help="Only this Anthropic workspace, or `default`."
)
@click.option("--project", metavar="ID", callback=_checked_id, help="Only this OpenAI project.")
@json_flag
@csv_flag
def reconcile(
    provider: Provider, last: int, workspace: str | None, project: str | None, as_json: bool, as_csv: bool
) -> None:
    """Set the ledger beside the provider's own cost report, day by day.

    It needs the provider's admin key in ANTHROPIC_ADMIN_KEY or OPENAI_ADMIN_KEY, and never stores it.
    """
    refuse_inside_session()  # Or the agent would be told to find an admin key.
    if last % DAY or last > MAX_DAYS * DAY:
        raise invalid_input(f"--last takes whole days, from 1d to {MAX_DAYS}d.")
    result = _ask(ReconcileQuery(provider, last // DAY, workspace, project))
    if as_json:
        print_json(result)
    elif as_csv:
        print_csv(("day", "billedMicros", "ledgerMicros"), result.items)
    else:
        _show(result)


def _ask(query: ReconcileQuery) -> Reconciliation:
    """A key that is set here is used from here, and never sent to Brake's server."""
    try:
        if not os.environ.get(ADMIN_KEY_VARIABLES[query.provider], "").strip():
            return run(operations.reconcile, query)
        ledger = run(operations.ledger_side, LedgerQuery(query.provider, query.days))
    except BrakeError as error:
        if error.kind not in ("not_found", "unknown_route"):
            raise
        message = "The server in BRAKE_API_URL is too old to reconcile."
        raise BrakeError("failed", message, advice="Upgrade Brake on the server.") from None
    return operations.compare(query, ledger, file.load(paths.settings_file(program())), os.environ)


def _show(result: Reconciliation) -> None:
    rows = [(*_cells(day), _MARKS[verdict(day)]) for day in result.items]
    total = (*_cells(Day("Total", result.billed_micros, result.ledger_micros)), "")
    print_table(("Day (UTC)", *_AMOUNTS, ""), [*rows, total], right=_AMOUNTS)
    for note in result.notes:
        say("")
        for line in textwrap.wrap(note, _NOTE_WIDTH, break_on_hyphens=False):
            say(line)


def _cells(day: Day) -> tuple[str, ...]:
    difference = day.billed_micros - day.ledger_micros
    return day.day, _signed(day.billed_micros), cost_text(day.ledger_micros), _signed(difference, plus="+")


def _signed(micros: int, plus: str = "") -> str:
    return ("-" if micros < 0 else plus if micros else "") + cost_text(abs(micros))

"""The ledger beside a provider's own cost report, by finished UTC day."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, date
from typing import Annotated, Literal

from msgspec import Meta

from brake.admin.operation import ADMIN, READERS, Context, Input, Output, operation
from brake.core.errors import BrakeError, invalid_input
from brake.core.money import micros_up
from brake.core.windows import DAY, Window, iso, midnight
from brake.ledger.queries import spend
from brake.policy.settings.model import Settings
from brake.reconcile import comparison, fetching
from brake.reconcile.comparison import Day
from brake.reconcile.reports import REPORTS

MAX_DAYS = 366
PART_ID = "[A-Za-z0-9_-]{1,100}"

Provider = Literal["anthropic", "openai"]
PartId = Annotated[str, Meta(pattern=rf"^{PART_ID}$(?!\n)")]


class LedgerQuery(Input):
    provider: Provider
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] = 7
    """So many finished UTC days, up to yesterday."""


class ReconcileQuery(LedgerQuery):
    workspace: PartId | None = None
    """The id of one of Anthropic's workspaces, or `default`."""
    project: PartId | None = None
    """The id of one of OpenAI's projects."""


class LedgerDay(Output):
    day: str
    ledger_micros: int


class LedgerSide(Output):
    items: list[LedgerDay]
    """Every day, oldest first."""
    covered_micros: int
    """What a subscription is known to have paid. It is not in the days."""
    elsewhere_micros: int
    """What went to other providers. It is not in the days."""


class Reconciliation(Output):
    provider: str
    items: list[Day]
    """Every day, oldest first."""
    billed_micros: int
    ledger_micros: int
    agrees: bool
    """Every day does, to within 1% or a cent."""
    notes: list[str]
    """For people: what a difference means, and what each side leaves out."""


@operation("GET", "/v1/reconcile/{provider}/ledger", READERS, effect="reads")
def ledger_side(context: Context, query: LedgerQuery) -> LedgerSide:
    """The ledger's side alone, for a caller who keeps the provider's admin key from the server."""
    by_day: Counter[int] = Counter()
    covered = elsewhere = 0
    with context.store.read() as tx:
        today = tx.now - tx.now % DAY
        span = Window(today - query.days * DAY, today)
        for (slot, provider), sums in spend.grouped(tx, ["slot", "provider"], {}, span):
            if provider == query.provider:
                by_day[slot - slot % DAY] += sums.cost - sums.covered
                covered += sums.covered
            else:
                elsewhere += sums.cost
    items = [LedgerDay(iso(day).partition("T")[0], micros_up(by_day[day])) for day in range(*span, DAY)]
    return LedgerSide(items, micros_up(covered), micros_up(elsewhere))


@operation("GET", "/v1/reconcile/{provider}", ADMIN, effect="reads", outbound=True)
def reconcile(context: Context, query: ReconcileQuery) -> Reconciliation:
    """Each day's bill beside the ledger's sum. The provider's admin key is in the server's environment."""
    if context.owner:  # Its agent can reach this route, and its settings hold the gateways that it found.
        raise BrakeError("inside_session", "A session does not reconcile. Run `brake reconcile` outside it.")
    ledger = ledger_side(context, LedgerQuery(query.provider, query.days))
    return compare(query, ledger, context.settings, context.environ)


def compare(
    query: ReconcileQuery, ledger: LedgerSide, settings: Settings, environ: Mapping[str, str]
) -> Reconciliation:
    """Asks the provider for the ledger's days, so a caller's own clock plays no part."""
    report, part = REPORTS[query.provider], _part(query)
    if not (key := fetching.admin_key(report, environ)):
        message = f"{report.name}'s cost report needs an admin key, and {report.key_variable} is not set."
        raise BrakeError("invalid_input", message, advice=report.key_advice)
    starts = [midnight(date.fromisoformat(item.day), UTC) for item in ledger.items]
    span = Window(starts[0], starts[-1] + DAY)
    billed = fetching.billed_by_day(report, fetching.address(report, settings), key, span, part)
    days = [
        Day(item.day, micros_up(billed[start]), item.ledger_micros)
        for start, item in zip(starts, ledger.items, strict=True)
    ]
    return Reconciliation(
        query.provider,
        days,
        billed_micros=sum(day.billed_micros for day in days),
        ledger_micros=sum(day.ledger_micros for day in days),
        agrees=all(comparison.verdict(day) == "agrees" for day in days),
        notes=[
            *comparison.differences(report, days, part),
            *comparison.coverage(report, part, ledger.covered_micros, ledger.elsewhere_micros),
        ],
    )


def _part(query: ReconcileQuery) -> str:
    report = REPORTS[query.provider]
    given = {"workspace": query.workspace, "project": query.project}
    for name, value in given.items():
        if value and name != report.part:
            raise invalid_input(f"{report.name}'s report is narrowed by {report.part}, not by {name}.", name)
    return given[report.part] or ""

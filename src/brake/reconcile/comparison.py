"""What the two sides show, and what to do about a difference. Amounts are micro-dollars."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from brake.core.money import cost_text
from brake.core.scopes import PROVIDER, Scope
from brake.core.text import counted
from brake.reconcile.reports import DEFAULT_WORKSPACE, Report

# A day agrees if its sides differ by no more than the larger of these.
TOLERANCE_MICROS = 10_000
TOLERANCE_PERCENT = 1

Verdict = Literal["agrees", "billed_more", "ledger_more"]


class Day(Struct, rename="camel"):
    day: str
    billed_micros: int
    ledger_micros: int


def verdict(day: Day) -> Verdict:
    difference = day.billed_micros - day.ledger_micros
    if abs(difference) <= max(TOLERANCE_MICROS, day.billed_micros * TOLERANCE_PERCENT // 100):
        return "agrees"
    return "billed_more" if difference > 0 else "ledger_more"


def differences(report: Report, days: Sequence[Day], part: str) -> Iterator[str]:
    """Each direction has its own sum, so that one day's excess cannot hide another's shortfall."""
    over, under = ([day for day in days if verdict(day) == way] for way in ("billed_more", "ledger_more"))
    if over:
        narrowing = "" if part else f" If others share the organization, narrow it with --{report.part} ID."
        yield (
            f"{report.name} billed {_gap(over)} more than the ledger has, on {counted(len(over), 'day')}. "
            "That spend went around Brake, where no cap holds, or Brake's prices are too low. "
            "`brake doctor` names the agents that are not capped, and `brake prices update` renews prices."
            + narrowing
        )
    if under:
        yield (
            f"The ledger has {_gap(under)} more than {report.name} billed, on {counted(len(under), 'day')}. "
            "The usual causes are calls on a subscription, through a gateway or with another "
            f"{report.part if part else 'organization'}'s key, a discount, and calls that broke off and were "
            f"charged an estimate. `brake calls --provider {report.provider.id}` marks the estimates."
        )
    if verdict(days[-1]) == "ledger_more":
        yield f"The report may not have all of {days[-1].day} yet. Look again tomorrow."
    if not any(day.billed_micros or day.ledger_micros for day in days):
        yield "Neither side has any spend on these days. Today is compared once it has ended in UTC."
    elif not over and not under:
        yield f"Every day agrees, to within {TOLERANCE_PERCENT}% or a cent."
    if part and not any(day.billed_micros for day in days):
        default = f", or `{DEFAULT_WORKSPACE}`" if report.part == "workspace" else ""
        yield f"The report has no cost for {report.part} {part}. Check that this is its id{default}."


def coverage(report: Report, part: str, covered_micros: int, elsewhere_micros: int) -> Iterator[str]:
    """What is on one side only, or on neither."""
    whole = f"{report.part} {part} alone" if part else "the whole organization"
    yield f"The report covers {whole}. It leaves out {report.leaves_out}."
    yield (
        f"The ledger's side is every call under {Scope(PROVIDER, report.provider.id)}, whichever key it "
        "used. That includes calls through a gateway, and a subscription's calls that a cap counted."
    )
    if covered_micros:
        yield f"On neither side: {cost_text(covered_micros)} that a subscription covered under --quota."
    if elsewhere_micros:
        yield f"On neither side: {cost_text(elsewhere_micros)} at clouds and other providers."


def _gap(days: Sequence[Day]) -> str:
    return cost_text(sum(abs(day.billed_micros - day.ledger_micros) for day in days))

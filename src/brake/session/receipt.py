"""The few lines for people with which a session ends on a terminal. `brake sessions show` has the rest."""

from collections.abc import Iterator, Sequence

from brake.admin import runs_wording
from brake.admin.client import Client
from brake.admin.runs_receipt import Part, Receipt, RunId, show_run
from brake.core.errors import BrakeError
from brake.core.money import amount_text, cost_text
from brake.core.text import command, counted
from brake.core.windows import rough_duration

_PARTS_NAMED = 3


def lines(client: Client, session: str) -> list[str]:
    """Empty if the server is too old for receipts, or has gone: the summary still gives the total."""
    try:
        return list(_lines(client.call(show_run, RunId(session))))
    except BrakeError:
        return []


def _lines(run: Receipt) -> Iterator[str]:
    where = f" in {run.project}" if run.project else ""
    budget = "" if run.budget_micros is None else f" of {amount_text(run.budget_micros)}"
    yield (
        f"brake: {runs_wording.what_ran(run)} spent {cost_text(run.spent_micros)}{budget}{where}: "
        f"{counted(run.calls, 'call')} in {rough_duration(run.duration_ms)}."
    )
    rows = {
        "Models": _dearest(run.by_model),
        "Subagents": any(part.subagent for part in run.by_subagent) and _dearest(run.by_subagent),
        "Children": _dearest(run.children),
        "Cache": " ".join(runs_wording.cache_sentences(run.cache)),
        "Receipt": command("sessions", "show", run.session),
    }
    yield from (f"  {label:<10} {text}" for label, text in rows.items() if text)


def _dearest(parts: Sequence[Part]) -> str:
    named = [part for part in parts if not part.rest][:_PARTS_NAMED]
    costs = [(runs_wording.part_name(part), part.cost_micros) for part in named]
    if others := parts[len(named) :]:
        costs.append(("all others", sum(part.cost_micros for part in others)))
    return ", ".join(f"{name} {cost_text(cost)}" for name, cost in costs)

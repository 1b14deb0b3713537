"""A run's receipt. Each way of splitting its cost adds up to `spentMicros`, to the micro-dollar.

Lists are bounded. What one leaves out, pruned calls included, is its last item, marked `rest`.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec.structs import asdict

from brake.admin.operation import Context, Input, Name, Output, Role, operation
from brake.admin.reports import CallView, call_views
from brake.admin.runs import RunView, views
from brake.admin.runs_cache import Caching, caching
from brake.admin.runs_timeline import Timeline, timeline
from brake.admin.visibility import READERS_AND_KEYS, visible
from brake.core.errors import BrakeError
from brake.core.money import micros_of_parts
from brake.core.windows import iso
from brake.ledger import rules
from brake.ledger.queries import receipts
from brake.ledger.queries import runs as stored
from brake.ledger.queries.runs import Run, Wanted
from brake.ledger.queries.spend import Sums
from brake.ledger.rules import Rules
from brake.ledger.store import Tx

MOST_ITEMS = 50
DEAREST_CALLS = 5
LAST = "last"


class RunId(Input):
    session: Name
    """A session's id, or `last` for the newest run that is not a child session."""


class Part(Output):
    cost_micros: int
    calls: int
    rest: bool
    """It stands for all that the list leaves out."""


class ModelPart(Part):
    model: str | None = None


class SubagentPart(Part):
    subagent: str | None = None
    """Null for the main thread."""


class ConversationPart(Part):
    conversation: str | None = None
    """A digest, which says nothing of what was said."""
    subagent: str | None = None
    started_at: str | None = None


class ChildPart(Part):
    session: str | None = None
    agent: str | None = None
    program: str | None = None
    state: str | None = None
    stopped_by: str | None = None


class Receipt(RunView):
    by_model: list[ModelPart]
    by_conversation: list[ConversationPart]
    by_subagent: list[SubagentPart]
    children: list[ChildPart]
    own_micros: int
    """What it spent outside its child sessions. With `children`, it makes `spentMicros`."""
    dearest_calls: list[CallView]
    pruned_calls: int
    """How many calls are left only in the totals."""
    cache: Caching
    timeline: Timeline


@operation("GET", "/v1/runs/{session}", READERS_AND_KEYS, effect="reads")
def show_run(context: Context, asked: RunId) -> Receipt:
    """A run's receipt, with its child sessions. A key gets only its own, or its user's."""
    with context.store.read() as tx:
        within, is_last = visible(tx, context), asked.session == LAST
        run = stored.latest(tx, Wanted(within, outermost=True) if is_last else Wanted(within, asked.session))
        if run is None:
            raise _no_run(asked.session, " that this key may see" if context.actor.key else "")
        return receipt(tx, rules.current(tx), run, context.actor.role)


def receipt(tx: Tx, now: Rules, run: Run, role: Role) -> Receipt:
    session, whole = run.session, receipts.in_all(tx, run.session)
    own_micros, children = _children(tx, now, session, whole, role)
    pruned = max(0, whole.requests - receipts.call_count(tx, session))
    return Receipt(
        **asdict(views(tx, now, [run], role)[0]),
        by_model=[ModelPart(*part, name) for part, name in _by(tx, session, "model", whole)],
        by_conversation=_conversations(tx, session, whole),
        by_subagent=[SubagentPart(*part, name) for part, name in _by(tx, session, "subagent", whole)],
        children=children,
        own_micros=own_micros,
        dearest_calls=call_views(tx, receipts.dearest_calls(tx, session, DEAREST_CALLS)),
        pruned_calls=pruned,
        cache=caching(tx, now, session, whole),
        timeline=timeline(tx, session, has_every_call=not pruned),
    )


_Share = tuple[int, int, bool]
"""The fields of a Part."""


def _shares(listed: Iterable[tuple[int, int]], whole: Sums) -> tuple[list[_Share], list[_Share]]:
    """Takes costs and numbers of calls. Returns their shares, and that of the rest if there is any."""
    parts = list(listed)
    rest = (whole.cost - sum(cost for cost, _ in parts), whole.requests - sum(calls for _, calls in parts))
    *micros, rest_micros = micros_of_parts([cost for cost, _ in (*parts, rest)])
    shares = [(cost, calls, False) for cost, (_, calls) in zip(micros, parts, strict=True)]
    return shares, [(rest_micros, rest[1], True)] if any(rest) else []


def _by(
    tx: Tx, session: str, by: Literal["model", "subagent"], whole: Sums
) -> Sequence[tuple[_Share, str | None]]:
    found = receipts.dearest(tx, session, by, MOST_ITEMS)
    shares, rest = _shares(((sums.cost, sums.requests) for sums in found.values()), whole)
    named = [(share, name or None) for share, name in zip(shares, found, strict=True)]
    return named + [(share, None) for share in rest]


def _conversations(tx: Tx, session: str, whole: Sums) -> list[ConversationPart]:
    found = receipts.conversations(tx, session, MOST_ITEMS)
    shares, rest = _shares(((each.cost, each.calls) for each in found), whole)
    return [
        ConversationPart(*share, f"{each.digest % 2**64:016x}", each.subagent or None, iso(each.first_at))
        for share, each in zip(shares, found, strict=True)
    ] + [ConversationPart(*share) for share in rest]


def _children(tx: Tx, now: Rules, session: str, whole: Sums, role: Role) -> tuple[int, list[ChildPart]]:
    """What the run spent by itself, and what each child did."""
    own, found = receipts.own(tx, session), receipts.children(tx, session, MOST_ITEMS)
    (own_share, *shares), rest = _shares([(own.cost, own.requests), *(each[1:] for each in found)], whole)
    listed = views(tx, now, stored.find_all(tx, [each[0] for each in found]), role) if found else []
    return own_share[0], [
        ChildPart(*share, each.session, each.agent, each.program, each.state, each.stopped_by)
        for share, each in zip(shares, listed, strict=True)
    ] + [ChildPart(*share) for share in rest]


def _no_run(session: str, whose: str) -> BrakeError:
    if session == LAST:
        advice = "Start one with: brake session --budget 5 -- claude"
        return BrakeError("not_found", f"There is no run{whose} yet.", advice=advice)
    return BrakeError(
        "not_found", f"There is no run {session}{whose}.", advice="List them with: brake sessions"
    )

"""Phase 6: what each way for a call to end is charged. This table is the only place that decides it."""

from itertools import product
from typing import Literal, NamedTuple, get_args

from brake.ledger.settlement import Ending

Phase = Literal["unsent", "error", "whole", "stream"]
"""How far the call got: no byte of it left; the reply has a status that is never billed; or it was sent, and
asks for a whole reply or for a stream."""

Cause = Literal["finished", "overran", "left", "aborted", "broken", "timeout", "bug"]
"""Why it ended: the reply finished, or passed a limit that the request could not carry; the client left;
Brake aborted it, as for a kill; the connection broke or fell silent; or Brake's own code failed."""

Usage = Literal["reported", "unbilled", "missing"]
"""What the provider has said of the cost."""

Basis = Literal["nothing", "usage", "estimate", "hold"]


class Rule(NamedTuple):
    """None matches anything."""

    phase: Phase | None
    cause: Cause | None
    usage: Usage | None
    ending: Ending
    charged: Basis


# The first rule that matches decides. Only a stream stops when its connection closes, so any other call that
# ends early costs its hold: the provider may finish it, and bill it in full.
RULES = (
    Rule("unsent", None, None, "unsent", "nothing"),
    Rule(None, "finished", "unbilled", "rejected", "nothing"),
    Rule(None, "finished", "reported", "complete", "usage"),
    Rule("error", None, None, "rejected", "nothing"),
    Rule(None, "finished", "missing", "complete", "estimate"),
    Rule(None, "overran", None, "complete", "estimate"),
    Rule(None, "timeout", "unbilled", "timeout", "nothing"),
    Rule(None, "timeout", None, "timeout", "hold"),
    Rule(None, "bug", None, "broken", "hold"),
    Rule("stream", "left", None, "left", "estimate"),
    Rule("stream", "aborted", None, "killed", "estimate"),
    Rule("stream", "broken", None, "broken", "estimate"),
    Rule("whole", "left", None, "left", "hold"),
    Rule("whole", "aborted", None, "killed", "hold"),
    Rule("whole", "broken", None, "broken", "hold"),
)

# A case that no rule matches fails here, when Brake starts.
_BY_CASE = {
    case: next(
        rule for rule in RULES if all(part in (None, fact) for part, fact in zip(rule, case, strict=False))
    )
    for case in product(get_args(Phase), get_args(Cause), get_args(Usage))
}


def rule_for(phase: Phase, cause: Cause, usage: Usage) -> Rule:
    return _BY_CASE[phase, cause, usage]

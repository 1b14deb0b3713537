"""The ledger's check of itself."""

from itertools import chain, islice

from brake.admin.operation import Context, Nothing, Output, operation
from brake.ledger import verification
from brake.ledger.owners import disagreements, owners

_MOST_PROBLEMS = 100


class Verification(Output):
    ok: bool
    calls: int
    counters: int
    holds: int
    problems: list[str]
    """The first hundred. Money in them is nano-dollars."""


@operation("GET", "/v1/verify", ("admin",), effect="reads")
def verify(context: Context, _: Nothing) -> Verification:
    """Checks every counter and total against the call rows, and that the nodes agree on prices."""
    with context.store.read() as tx:
        found = chain(disagreements(owners(tx).values()), verification.problems(tx))
        problems = list(islice(found, _MOST_PROBLEMS))
        calls, counters, holds = verification.sizes(tx)
    return Verification(not problems, calls, counters, holds, problems)

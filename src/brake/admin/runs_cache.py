"""What prompt caching saved a run, and what it paid for caches that it lost."""

from brake.admin.operation import Output
from brake.core.money import micros_down, micros_up
from brake.ledger.queries import receipts
from brake.ledger.queries.spend import Sums
from brake.ledger.rules import Rules
from brake.ledger.store import Tx


class Caching(Output):
    saved_micros: int
    """What cache reads saved, against the plain input rate."""
    read_tokens: int
    lost_micros: int
    """An estimate of what the lost tokens cost above a cache read. It is a part of `spentMicros`."""
    lost_tokens: int
    """Those that a conversation had in the cache, and that its next call paid for again."""
    lost_calls: int


def caching(tx: Tx, now: Rules, session: str, whole: Sums) -> Caching:
    losses = receipts.cache_losses(tx, session)
    tokens = sum(each.lost_tokens for each in losses)
    lost = tokens * whole.saved // max(1, whole.cache_read_tokens)
    return Caching(micros_down(whole.saved), whole.cache_read_tokens, micros_up(lost), tokens, len(losses))

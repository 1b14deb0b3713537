"""What prompt caching saved a run, and what it paid for caches that it lost."""

from brake.admin.operation import Output
from brake.core import paths
from brake.core.money import PICOS_PER_NANO, micros_down, micros_up, nanos_up
from brake.ledger import policy
from brake.ledger.queries import receipts
from brake.ledger.queries.receipts import CacheLoss
from brake.ledger.queries.spend import Sums
from brake.ledger.rules import Rules
from brake.ledger.store import Tx
from brake.pricing.book import PriceBook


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
    lost = 0
    if losses := receipts.cache_losses(tx, session):
        book = PriceBook(now.policy.prices, "refuse", policy.catalog(tx), paths.data_dir())
        lost = sum(_extra_cost(book, loss, tx.now) for loss in losses)
    tokens = sum(loss.lost_tokens for loss in losses)
    return Caching(micros_down(whole.saved), whole.cache_read_tokens, micros_up(lost), tokens, len(losses))


def _extra_cost(book: PriceBook, loss: CacheLoss, now: int) -> int:
    """The ledger doesn't say for how long a cache was written, so the rate comes from the call's cost."""
    fresh = loss.input_tokens + loss.cache_write_tokens
    if (model := book.find(loss.provider, loss.model, now)) is None:
        return 0
    rates = model.rates(fresh + loss.cache_read_tokens)
    others = loss.output_tokens * rates.output + loss.cache_read_tokens * rates.cache_read
    dearest = max(rates.cache_write, rates.cache_write_long) if loss.cache_write_tokens else rates.input
    paid = min((loss.cost * PICOS_PER_NANO - others) // fresh, dearest)
    return nanos_up(loss.lost_tokens * max(0, paid - rates.cache_read))

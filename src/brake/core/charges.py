"""What a call may cost and what it did cost: the values that providers hand to the ledger."""

from msgspec import Struct

from brake.core.money import DOLLAR, nanos_up

OPEN_ENDED_ALLOWANCE = DOLLAR // 2
MOST_COST = 1_000_000 * DOLLAR
"""For one call. A request that needs more is refused, and a reply that states more is not believed."""


class Demand(Struct, frozen=True, gc=False):
    """The most that a call can cost, as a function of its output limit. Money is nano-dollars."""

    prompt: int
    """The input at the dearest rate that it can incur, or the whole worst case of a call with no output."""
    fees: int = 0
    """Tool fees. For an open-ended call, also OPEN_ENDED_ALLOWANCE and the further runs of its model."""
    output_rate: int = 0
    """Pico-dollars for each token of the output limit, over all choices or candidates."""
    asked: int = 0
    """The request's output limit, or the model's maximum if it names none."""
    least: int = 0
    """The lowest limit that leaves a request which the provider accepts. At most `asked`."""
    open_ended: bool = False
    """The request does not bound its own cost."""
    countable: bool = False
    """The provider's free counter could tighten `prompt`, and has not been asked yet."""
    unseen: bool = False
    """The body points to input that it doesn't contain, so `prompt` is the whole context window."""
    projected: int = 0
    """What the prompt is likely to cost, at the plain input rate. Reported for a call that was blocked."""
    reducible: bool = False
    """The call could go with a smaller hold than this, as with fewer searches."""

    def hold(self, limit: int) -> int:
        return self.prompt + self.fees + nanos_up(limit * self.output_rate)


class Charge(Struct, gc=False):
    """What a forwarded call cost. Money is nano-dollars, and the four token counts don't overlap."""

    cost: int
    model: str = ""
    """The model that ran, or a paid API's SKU. Empty means the one that was quoted."""
    estimated: bool = False
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    saved: int = 0
    """What the cache reads would have cost at the plain input rate, less what they did cost."""


class AccountDefaults(Struct, frozen=True, gc=False):
    """What a provider account pays for when a request doesn't say. Only a reply reveals it."""

    tier: str = ""
    regional: bool = False

"""How a provider's descriptor tells a wire format about its host. It is here since both layers read it."""

from typing import Literal, NamedTuple

ErrorShape = Literal["anthropic", "openai", "gemini", "ollama", "plain"]
"""Whose form the `error` of a refusal takes. `plain` is Brake's own."""


class Quirks(NamedTuple):
    """Where a host departs from a format. The defaults suit a server that nothing is known about."""

    normalizes: bool = True
    """Its tokenizer may apply NFKC, which can lengthen a text."""
    takes_output_limit: bool = True
    """If not, Brake aborts the stream at the limit instead, and the call is open-ended."""
    allows_downgrade: bool = True
    open_ended_models: str = r"(?:^|/)(?:grok(?!.*non-reasoning)|sonar|compound)"
    """A pattern found in the names of models that bill past their output limit, for reasoning or searches."""
    reasoning_billed_twice: tuple[str, ...] = ()
    """Prefixes of the models whose reasoning is billed within the output, and again beside it."""
    open_ended_suffixes: tuple[str, ...] = ()
    """Endings of a model's name, after a colon, that add fees or choose a dearer host."""
    plain_suffixes: tuple[str, ...] = ()
    """Such endings that leave the model's price as it is."""
    chat_limits: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    """The fields that limit a chat reply. The first is written when a request has none."""
    always_reports_usage: bool = False
    """A chat stream has its usage without `stream_options`."""
    is_router: bool = False
    """A chat request can name fallback models, plugins and hosts."""
    states_cost: bool = False
    """A reply's `usage.cost` is the bill, in dollars."""
    stores_reasoning: bool = False
    """A reasoning item's id stands for stored input, which is billed."""

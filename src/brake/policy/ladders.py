"""Downgrade ladders: which cheaper model a call steps to."""

from brake.formats.base import Quote
from brake.ledger.admission import LAST_STEP
from brake.ledger.policy import Policy

DEFAULT = ("claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5")
_FAMILIES = ("claude-opus-", "claude-sonnet-", "claude-haiku-")


class Ladders:
    def __init__(self, policy: Policy) -> None:
        in_use = policy.downgrade.enabled or policy.budget.on_breach == "downgrade"
        self._ladders = (policy.budget.ladders or (DEFAULT,)) if in_use else ()

    def place(self, provider: str, model: str) -> tuple[list[str], int] | None:
        """The model's ladder and its rung. Any Opus, Sonnet or Haiku stands on its family's rung."""
        for ladder in self._ladders:
            models = [name.removeprefix(f"{provider}/") for name in ladder]
            if model in models:
                return models, models.index(model)
            for rung, name in enumerate(models):
                if any(model.startswith(family) and name.startswith(family) for family in _FAMILIES):
                    return models, rung
        return None

    def is_cheapest(self, provider: str, model: str) -> bool:
        place = self.place(provider, model)
        return place is not None and place[0][-1] == model

    def step(self, provider: str, quote: Quote, step: int) -> Quote:
        """The call on the cheapest model that `step` reaches and that accepts it, or else the call itself.

        The first step reaches the ladder's second model, and the last step reaches its end.
        """
        if place := self.place(provider, quote.model):
            models, rung = place
            below = models[rung + 1 : 2] if step < LAST_STEP else models[rung + 1 :] or models[-1:]
            for model in reversed(below):
                if model != quote.model and (cheaper := quote.downgraded(model)):
                    return cheaper
        return quote

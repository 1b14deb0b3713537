"""Chooses the listing that prices a model at a host: the host's own, else the same model's elsewhere.

A listing is only ever taken from another list for the same model, never for a similar one.
"""

from typing import NamedTuple

from msgspec import structs

from brake.core import model_names
from brake.pricing.catalog import Entry, Price
from brake.pricing.lists import Listing, Lists, list_of
from brake.pricing.namespaces import FREE, GATEWAY, bedrock_zone
from brake.pricing.overlay import Terms, overlay

_HUGGING_FACE = "huggingface_"
_OLLAMA_CLOUD = (":cloud", "-cloud")


class Choice(NamedTuple):
    listing: Listing
    terms: Terms
    percent: int = 100
    """The zone's premium, where the listing leaves it out."""
    derived: bool = False
    uncertain: bool = False
    """The host may bill another price than this one."""
    behind_gateway: bool = False


def choose(lists: Lists, provider: str, zone: str, name: str, minute: int) -> Choice | None:
    search = _Search(lists, provider, name, minute)
    if zone == GATEWAY and provider != "bedrock":
        return search.own() or search.behind_gateway()
    if provider == "ollama" and name.endswith(_OLLAMA_CLOUD):
        return _Search(lists, provider, name[: -len(":cloud")], minute).elsewhere()
    if provider == "ollama" or FREE in (provider, zone):
        return search.free("A local model")
    if provider == "bedrock":
        return search.on_bedrock(zone)
    if provider == "huggingface":
        return search.on_hugging_face(zone)
    if provider not in overlay().providers and provider not in lists.names:
        return search.behind_gateway()
    if provider == "openrouter" and name.endswith(":free"):
        return search.own() or search.free("OpenRouter's free variants")
    choice = search.own() or search.elsewhere()
    return choice and choice._replace(percent=choice.terms.percent_in(zone))


class _Search:
    def __init__(self, lists: Lists, provider: str, name: str, minute: int) -> None:
        self._lists = lists
        self._provider = provider
        self._name = name
        self._minute = minute
        self._maker = overlay().maker_of(name)
        self._terms = overlay().terms_for(provider, name)

    def own(self) -> Choice | None:
        names = self._terms.lists or [self._provider]
        found = next(filter(None, (self._lists.named(each, self._name) for each in names)), None)
        found = found or self._dearest(self._lists.spelled(names, self._name))
        return found and Choice(found, self._terms, derived=found.stands_in)

    def elsewhere(self) -> Choice | None:
        """A closed model costs about what its maker asks. Each host sets its own price for an open one."""
        if self._terms.only_own_models and self._maker != self._provider:
            return None
        if self._maker in overlay().closed_makers and (makers := self._makers()):
            return Choice(
                makers, self._terms, derived=True, uncertain=self._maker not in self._terms.passes_on
            )
        return self._dearest_anywhere()

    def behind_gateway(self) -> Choice | None:
        """The gateway's name for the model may say where it runs, as `us.anthropic.claude-opus-5` does."""
        if model_names.bedrock_area(self._name):
            choice = _Search(self._lists, "bedrock", self._name, self._minute).on_bedrock("")
        elif makers := self._makers():
            choice = Choice(makers, overlay().terms_for(self._maker, self._name))
        else:
            choice = self._dearest_anywhere()
        return choice and choice._replace(derived=True, behind_gateway=True)

    def on_bedrock(self, zone: str) -> Choice | None:
        """Its list has a `global.` and a `regional.` price for newer models, and one price for the rest."""
        zone = zone if zone == "us-gov" else bedrock_zone(self._name, zone)
        zone = zone if zone in self._terms.zones else "regional"
        listed = self._lists.spelled(self._terms.lists, self._name)
        worldwide = self._dearest([each for each in listed if each.key.startswith("aws/global.")])
        regional = self._dearest([each for each in listed if not each.key.startswith("aws/global.")])
        if own := {"global": worldwide or regional, "regional": regional}.get(zone):
            return Choice(own, self._terms)
        base = worldwide or regional
        choice = Choice(base, self._terms, derived=True) if base else self.elsewhere()
        return choice and choice._replace(percent=self._terms.percent_in(zone))

    def on_hugging_face(self, zone: str) -> Choice | None:
        """It passes on the price of the host that `model:host` or the path names, or else picks a host."""
        model, _, host = self._name.partition(":")
        host = host or zone
        if found := self._dearest(self._lists.spelled([_HUGGING_FACE + host], model)):
            return Choice(found, self._terms)
        direct = host.removesuffix("-ai").removesuffix("-org")
        if direct in self._lists.names and (found := self._dearest(self._lists.spelled([direct], model))):
            return Choice(found, self._terms, derived=True)
        return _Search(self._lists, self._provider, model, self._minute).elsewhere()

    def free(self, source: str) -> Choice:
        entry = Entry([Price({"input": [(0, 0)], "output": [(0, 0)]})])
        tiers = dict.fromkeys(overlay().terms("openai").guessed_tier_percent, 100)
        terms = structs.replace(self._terms, tier_percent=tiers, tool_fees={}, answered_by=[])
        return Choice(Listing(f"{self._provider}/{self._name}", entry, source, ""), terms)

    def _makers(self) -> Listing | None:
        return self._dearest(self._paid(self._lists.spelled([self._maker], self._name)))

    def _dearest_anywhere(self) -> Choice | None:
        found = self._dearest(self._paid(self._lists.spelled(self._lists.names, self._name)))
        if found is None:
            return None
        # Its list's terms say what a rate that the listing leaves out comes to.
        theirs = overlay().terms_for(list_of(found.key), self._name)
        return Choice(found, self._terms.over(theirs), derived=True, uncertain=True)

    def _paid(self, listings: list[Listing]) -> list[Listing]:
        """That one host gives a model away says nothing of another's price."""
        return [each for each in listings if self._weight(each) or "input" not in each.entry.prices[0].sheet]

    def _dearest(self, listings: list[Listing]) -> Listing | None:
        return max(listings, key=self._weight, default=None)

    def _weight(self, listing: Listing) -> int:
        sheet = listing.entry.sheet_at(self._minute)
        return sum(sheet[rate][0][1] for rate in ("input", "output") if rate in sheet)

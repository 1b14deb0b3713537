"""Turns a catalog entry, a provider's terms and the user's prices into the rates of one moment."""

from msgspec import structs

from brake.core.money import ceil_div
from brake.pricing.catalog import Entry, Sheet, compile_sheet, picos_of
from brake.pricing.lists import Listing
from brake.pricing.overlay import Terms
from brake.pricing.overrides import Override
from brake.pricing.rates import PEAK, STANDARD, TOKEN_RATES, Model, Rates, Steps, Traits, dearest


def listed_model(listing: Listing, terms: Terms, traits: Traits, percent: int, minute: int) -> Model:
    entry, sheet = listing.entry, listing.entry.sheet_at(minute)
    tiers = listed_tiers(entry, terms, minute)
    if percent != 100:
        tiers = {tier: [(above, _scaled(rates, percent)) for above, rates in tiers[tier]] for tier in tiers}
    traits = structs.replace(traits, context=max(traits.context, entry.context))
    model = Model(listing.key, tiers, traits, listing.source, listing.date, fees=_tool_fees(terms))
    model.writes_text = "output" in sheet
    model.makes_media = entry.makes_media or traits.speaks
    if "audio_second" in sheet:
        model.fees["audio_second"] = sheet["audio_second"][0][1]
    return model


def own_model(key: str, own: Override, listed: Model | None, terms: Terms, traits: Traits) -> Model:
    tiers = own_tiers(own.rates, listed.tiers if listed else None, terms)
    traits = structs.replace(listed.traits if listed else traits, **own.limits)
    if listed:
        return Model(
            listed.id, tiers, traits, "settings", "", makes_media=listed.makes_media, fees=listed.fees
        )
    is_free = not any(own.rates.values())
    fees = {} if is_free else _tool_fees(terms)
    return Model(key, tiers, traits, "settings", "", makes_media=traits.speaks, fees=fees)


def hold_also(model: Model, other: dict[str, Steps]) -> None:
    """Has a call held at `other`'s rates too, as a reply may name that model."""
    choices = [tiers[tier] for tiers in (model.tiers, other) for tier in (STANDARD, PEAK) if tier in tiers]
    sizes = sorted({above for steps in choices for above, _ in steps})
    model.tiers[PEAK] = [
        (size, dearest(rates for steps in choices for above, rates in steps if above <= size))
        for size in sizes
    ]


def listed_tiers(entry: Entry, terms: Terms, minute: int) -> dict[str, Steps]:
    standard = entry.sheet_at(minute)
    sheets: dict[str, Sheet] = {STANDARD: {}}
    for variant in entry.variants:
        if variant.applies(minute):
            sheets[variant.tier] = variant.sheet | sheets.get(variant.tier, {})
    tiers = {tier: _steps(standard | sheet, terms) for tier, sheet in sheets.items()}
    if hourly := [_steps(price.sheet, terms) for price in entry.prices if price.hours]:
        tiers[PEAK] = [(0, dearest(rates for steps in hourly for _, rates in steps))]
    return tiers


def own_tiers(own: dict[str, int], listed: dict[str, Steps] | None, terms: Terms) -> dict[str, Steps]:
    """The user's rates. On a listed model, whatever they leave out keeps its proportion to them."""
    base = listed[STANDARD][0][1] if listed else None
    if not listed or not base or not base.input or not base.output:
        own = {"cache_write": ceil_div(own["input"] * terms.cache_write_percent, 100)} | own
        return {STANDARD: _steps({rate: [(0, picos)] for rate, picos in own.items()}, terms)}

    def rescaled(rates: Rates) -> Rates:
        changes = {}
        for rate in TOKEN_RATES:
            anchor = rate if rate in own else "output" if rate == "image_output" else "input"
            was = getattr(base, anchor)
            changes[rate] = ceil_div(getattr(rates, rate) * own[anchor], was) if was else own[anchor]
        return structs.replace(rates, **changes)

    if PEAK in listed:  # The user's price holds at every hour.
        listed = {STANDARD: listed[STANDARD]}
    return {tier: [(above, rescaled(rates)) for above, rates in steps] for tier, steps in listed.items()}


def fill_tiers(tiers: dict[str, Steps], terms: Terms) -> frozenset[str]:
    """Adds the provider's tiers that the model has no rates for, and returns those that are guesses."""
    guessed = frozenset(terms.guessed_tier_percent.keys() - terms.tier_percent.keys() - tiers.keys())
    for tier, percent in (terms.guessed_tier_percent | terms.tier_percent).items():
        if tier not in tiers:
            tiers[tier] = [(above, _scaled(rates, percent)) for above, rates in tiers[STANDARD]]
    return guessed


def _tool_fees(terms: Terms) -> dict[str, int]:
    return {name: picos_of(usd) for name, usd in terms.tool_fees.items()}


def _scaled(rates: Rates, percent: int) -> Rates:
    changes = {rate: ceil_div(getattr(rates, rate) * percent, 100) for rate in TOKEN_RATES}
    return structs.replace(rates, **changes)


def _steps(sheet: Sheet, terms: Terms) -> Steps:
    if any(picos for steps in sheet.values() for _, picos in steps):
        sheet = compile_sheet(terms.fees) | sheet
    sizes = sorted({above for steps in sheet.values() for above, _ in steps})
    return [(size, _rates(sheet, size, terms)) for size in sizes]


def _rates(sheet: Sheet, size: int, terms: Terms) -> Rates:
    given = {rate: [picos for above, picos in steps if above <= size][-1] for rate, steps in sheet.items()}
    plain = given["input"]
    write = given.get("cache_write", plain)
    long_write = max(write, ceil_div(plain * terms.long_write_percent, 100)) if write > plain else write
    return Rates(
        input=plain,
        output=max(given.get("output", 0), given.get("reasoning", 0)),
        cache_read=given.get("cache_read", plain),
        cache_write=write,
        cache_write_long=given.get("cache_write_long", long_write),
        audio=given.get("audio", plain),
        audio_cache_read=given.get("audio_cache_read", given.get("audio", given.get("cache_read", plain))),
        web_search=given.get("web_search", 0),
        file_search=given.get("file_search", 0),
        request=given.get("request", 0),
        image_output=given.get("image_output", given.get("output", 0)),
    )

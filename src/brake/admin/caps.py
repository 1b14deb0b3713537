"""Setting, removing and topping up caps."""

from functools import partial
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from brake.admin.balances import CapStatus, cap_statuses, caps_over
from brake.admin.credentials import check_provider
from brake.admin.operation import (
    ADMIN,
    READERS,
    Context,
    Input,
    Micros,
    Nothing,
    Output,
    operation,
)
from brake.admin.targets import check_live, check_target, scopes_over, unused_note
from brake.core.errors import BrakeError, invalid_input
from brake.core.money import DOLLAR, MAX_AMOUNT, MICRO, dollars
from brake.core.scopes import AGENT, ALL_TRAFFIC, PROVIDER, Scope
from brake.core.text import command
from brake.core.windows import PERIODS, Period
from brake.ledger import policy, rules, shares
from brake.ledger.policy import Policy
from brake.ledger.queries import caps as stored
from brake.ledger.store import Tx
from brake.policy.adoption import edit_section

Amounts = dict[Period, int | None]
Addition = Annotated[int, Meta(ge=1, le=MAX_AMOUNT // MICRO)]
_SETTINGS_KEYS = {"day": "dailyUsd", "hour": "hourlyUsd", "session": "sessionCapUsd"}


class Amount(Input):
    hard: Micros


class CapChange(Input):
    """A period that is left out stays as it is, and null removes its cap."""

    scope: str
    hour: Amount | UnsetType | None = UNSET
    day: Amount | UnsetType | None = UNSET
    week: Amount | UnsetType | None = UNSET
    month: Amount | UnsetType | None = UNSET
    total: Amount | UnsetType | None = UNSET
    in_settings: bool = False
    """Write the org's hourly and daily caps to the settings file, and not only to the ledger."""


class CapRemoval(Input):
    scope: str
    period: list[Period] = []
    kind: Literal["d", "m"] | None = None
    in_settings: bool = False


class TopUp(Input):
    scope: str
    by_micros: Addition
    period: Period | None = None


class Caps(Output):
    items: list[CapStatus]


class CapsSet(Caps):
    note: str | UnsetType = UNSET
    """Nothing has used the scope yet, so it may be misspelt."""


class Removed(Output):
    scope: str
    deleted: list[str]
    items: list[CapStatus]


class Raised(Output):
    items: list[CapStatus]
    binding: list[CapStatus]
    """Other caps over the same calls that have less left."""
    killed: list[str]
    """Kills that still stop those calls."""


@operation("GET", "/v1/caps", READERS, effect="reads")
def list_caps(context: Context, _: Nothing) -> Caps:
    """Every cap in force, defaults included."""
    with context.store.read() as tx:
        return Caps(cap_statuses(tx, rules.current(tx)))


@operation("PUT", "/v1/caps/{scope}", ADMIN)
def set_caps(context: Context, change: CapChange) -> CapsSet:
    """Sets a scope's caps, and returns every cap then in force."""
    given = {period: value for period in PERIODS if (value := getattr(change, period)) is not UNSET}
    if not given:
        raise invalid_input("give at least one of hour, day, week, month and total", "day")
    amounts: Amounts = {period: value and value.hard * MICRO for period, value in given.items()}
    scope = Scope.parse(change.scope)
    store_caps(context, scope, amounts, change.in_settings)
    with context.store.read() as tx:
        note = unused_note(tx, scope) if any(given.values()) else ""
        return CapsSet(cap_statuses(tx, rules.current(tx)), note or UNSET)


@operation("DELETE", "/v1/caps/{scope}", ADMIN)
def remove_caps(context: Context, removal: CapRemoval) -> Removed:
    """Removes a scope's caps, or those of some periods."""
    kinds: dict[str | None, list[Period]] = {"d": ["day"], "m": ["month"], None: []}
    periods = removal.period + kinds[removal.kind] or PERIODS
    scope = Scope.parse(removal.scope)
    with context.store.read() as tx:
        caps = rules.current(tx).caps(tx, scope)
    removable = [cap.period for cap in caps if cap.source == "ledger" or scope == ALL_TRAFFIC]
    amounts: Amounts = {each: None for each in PERIODS if each in removable and each in periods}
    if amounts:
        store_caps(context, scope, amounts, removal.in_settings)
    return Removed(removal.scope, list(amounts), list_caps(context, Nothing()).items)


@operation("POST", "/v1/caps/{scope}/raise", ADMIN)
def raise_caps(context: Context, asked: TopUp) -> Raised:
    """Tops up a scope's caps, for their current windows only."""
    with context.change("cap.raise", Scope.parse(asked.scope).text, asked) as tx:
        return top_up(tx, asked)


def top_up(tx: Tx, asked: TopUp) -> Raised:
    scope = Scope.parse(asked.scope)
    check_live(tx, scope, "raise")
    caps = [cap for cap in rules.current(tx).caps(tx, scope) if asked.period in (None, cap.period)]
    if not caps:
        which = f"{asked.period} cap" if asked.period else "cap"
        raise BrakeError(
            "conflict", f"{scope} has no {which} to raise.", advice=f"See: {command('cap', 'list')}"
        )
    if any(cap.limit(0, tx.now + 1) + asked.by_micros * MICRO > 2 * MAX_AMOUNT for cap in caps):
        raise invalid_input("would take the cap past the largest amount", "byMicros")
    stored.top_up(tx, caps, asked.by_micros * MICRO)
    now, scopes = rules.current(tx), scopes_over(tx, scope)
    statuses = caps_over(tx, now, scopes)
    raised = [each for each in statuses if each.scope == scope.text and asked.period in (None, each.period)]
    least = min(each.remaining for each in raised)
    binding = [each for each in statuses if each.remaining < least]
    return Raised(raised, binding, [each.text for each in scopes if each in now.kills])


def store_caps(context: Context, scope: Scope, amounts: Amounts, in_settings: bool) -> None:
    """The org's hourly and daily caps are the policy's `budget`. Every other cap is a row of its own."""
    in_budget: tuple[Period, ...] = ("hour", "day") if scope == ALL_TRAFFIC else ()
    budget: dict[str, int | None] = {period: amounts[period] for period in in_budget if period in amounts}
    if budget and in_settings:
        edit_section(context.store, context.settings_path, "budget", partial(_edit_budget, budget))
    detail = {period: amount and amount // MICRO for period, amount in amounts.items()}
    with context.change("cap.set", scope.text, detail) as tx:
        check_target(tx, scope)
        if is_capping := any(amount is not None for amount in amounts.values()):
            check_live(tx, scope, "cap")
            if scope.kind == PROVIDER:
                check_provider(context, rules.current(tx).policy, scope.name, "scope")
        for period, amount in amounts.items():
            stored.put(tx, scope, period, None if period in budget else amount)
        if scope.is_pattern and is_capping:
            stored.start_counting(tx, scope)
        if scope.kind == AGENT and "day" in amounts:
            shares.note_choice(tx, scope, amounts["day"])
        if budget and not in_settings:
            policy.put(tx, "budget", replace(rules.current(tx).policy.budget, **budget))


def _edit_budget(amounts: dict[str, int | None], document: dict[str, Any], now: Policy) -> None:
    # The ledger's copy may come from another file or the API, and this edit must not lift the rest of it.
    enforced = now.budget
    kept = {name: amount for name in _SETTINGS_KEYS if (amount := getattr(enforced, name)) is not None}
    budget = document["budget"] = document.get("budget") or {}
    capping = any(amount is not None for amount in amounts.values())
    if kept or capping:
        budget["enabled"] = True
    if enforced.hour is None and (kept or not capping):
        budget["hourlyUsd"] = None
    for name, amount in (kept | amounts).items():
        budget[_SETTINGS_KEYS[name]] = amount and (dollars(amount) if amount % DOLLAR else amount // DOLLAR)
    if "dailyCapUSD" in budget and "dailyUsd" in budget:
        budget["dailyCapUSD"] = budget["dailyUsd"]
    budget.setdefault("onBreach", enforced.on_breach)

"""The org's settings: its time zone and its loop rule."""

from typing import Any
from zoneinfo import available_timezones

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from brake.admin.operation import ADMIN, READERS, Context, Count, Input, Label, Nothing, Output, operation
from brake.core.errors import invalid_input
from brake.core.text import printable
from brake.ledger import policy, rules
from brake.ledger.policy import LoopRule, Org


class LoopChange(Input):
    """A field that is left out stays as it is, and null switches its rule off."""

    identical: Count | UnsetType | None = UNSET
    window_sec: Count | UnsetType | None = UNSET
    per_minute: Count | UnsetType | None = UNSET
    cooldown_sec: Count | UnsetType | None = UNSET


class OrgChange(Input):
    name: Label | UnsetType = UNSET
    time_zone: Label | UnsetType = UNSET
    loop: LoopChange | UnsetType | None = UNSET


class OrgSettings(Output):
    loop: LoopRule


class OrgView(Output):
    id: str
    name: str
    time_zone: str
    loop: LoopRule
    settings: OrgSettings
    """The loop rule again, where Spend Brake's clients look for it."""


@operation("GET", "/v1/org", READERS, effect="reads")
def show_org(context: Context, _: Nothing) -> OrgView:
    """The time zone and the loop rule."""
    with context.store.read() as tx:
        return _view(rules.current(tx).policy.org)


@operation("PUT", "/v1/org", ADMIN)
def set_org(context: Context, change: OrgChange) -> OrgView:
    """Changes the time zone or the loop rule. No spend is forgotten."""
    with context.change("org.set", "org", change) as tx:
        org = rules.current(tx).policy.org
        if change.name is not UNSET:
            org = replace(org, name=printable(change.name))
        if change.time_zone is not UNSET:
            org = replace(org, time_zone=_zone(change.time_zone))
        if change.loop is None:
            org = replace(org, loop=replace(org.loop, identical=None, per_minute=None))
        elif change.loop is not UNSET:
            org = replace(org, loop=replace(org.loop, **_given(change.loop)))
        policy.put(tx, "org", org)
    return _view(org)


def _zone(typed: str) -> str:
    zones = {name.lower(): name for name in available_timezones() - {"localtime"}}
    if (zone := zones.get(typed.strip().lower().replace(" ", "_"))) is None:
        raise invalid_input(
            f"{printable(typed)!r} is not a time zone such as Europe/Sofia or UTC", "timeZone"
        )
    return zone


def _given(change: Struct) -> dict[str, Any]:
    return {name: value for name, value in asdict(change).items() if value is not UNSET}


def _view(org: Org) -> OrgView:
    return OrgView("org", org.name, org.time_zone, org.loop, OrgSettings(org.loop))

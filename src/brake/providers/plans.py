"""Reads a subscription's windows from a reply's headers, and whether the plan paid for the call.

Whatever is missing, repeated or out of range is doubt. A window in doubt is left out, and a reply with any
doubt was not covered.
"""

import base64
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import msgspec

from brake.core import ids
from brake.core.windows import DAY, HOUR, MINUTE, SECOND
from brake.providers import gateways
from brake.providers.descriptor import Plan
from brake.providers.provider import Provider

FULL = 10_000
_MOST_USED = 10 * FULL
_LONGEST_WINDOW = 40 * DAY
_CLOCK_SKEW = 10 * MINUTE
_ASK_AGAIN = 30 * SECOND
_NUMBER = re.compile(r"[0-9]{1,12}(?:\.[0-9]{1,24})?(?:[eE]-[0-9]{1,2})?")


class Window(NamedTuple):
    name: str
    used_basis_points: int
    resets_at: int


class Shown(NamedTuple):
    windows: tuple[Window, ...]
    """The fullest first."""
    covered: bool
    exhausted: Window | None
    """The full window to wait for, if the provider refused the call for its quota."""


class Subscription(NamedTuple):
    """The login that a call is sent with."""

    plan: Plan
    account: int
    is_direct: bool
    """The replies come from the provider, or from where the settings file has moved it."""

    def read(self, status: int, headers: Iterable[tuple[str, str]], now: int) -> Shown:
        plan, values = self.plan, _after_prefix(self.plan.prefix, headers)
        windows: dict[str, Window] = {}
        is_sure = self.is_direct
        is_refused = status == 429 and _says(values, plan.refused_if)
        for slot in {found[1] for name in values if (found := re.match(plan.window, name))}:
            if plan.minutes and values.get(f"{slot}-{plan.minutes}") == "0":
                continue  # The plan has no such window.
            window = _window(plan, slot, values, now, is_refused)
            is_sure = is_sure and window is not None and window.name not in windows
            if window is not None:
                windows[window.name] = max(window, windows.get(window.name, window))
        fullest_first = sorted(windows.values(), key=lambda each: (-each.used_basis_points, each.name))
        full = [each for each in fullest_first if each.used_basis_points >= FULL]
        covered = is_sure and status < 300 and bool(windows) and not full and _says(values, plan.covered_if)
        exhausted = max(full, key=lambda each: each.resets_at) if full and is_refused else None
        return Shown(tuple(fullest_first), covered, exhausted)


def subscription_of(provider: Provider, secrets: Sequence[str]) -> Subscription | None:
    """None for an API key, and for a call with two credentials, since either may be the one that pays."""
    plan = provider.descriptor.plan
    if plan is None or len(set(secrets)) != 1 or not re.match(plan.token, secrets[0]):
        return None
    # An agent can name a gateway, so what one says must not free a call or replace the provider's figures.
    is_direct = not provider.setup.served_as or gateways.is_usual_origin(
        provider.base_url, provider.descriptor
    )
    name = f"{'' if is_direct else provider.base_url} {_holder(plan, secrets[0])}"
    return Subscription(plan, int(ids.digest(name)[:15], 16), is_direct)


def _holder(plan: Plan, token: str) -> str:
    """Who a token is for, which outlasts its renewal. The provider checks its signature before it replies."""
    if plan.holder_claims:
        with suppress(ValueError, LookupError, TypeError, RecursionError, msgspec.DecodeError):
            claims = msgspec.json.decode(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
            return repr([_claim(claims, path) for path in plan.holder_claims])
    return token


def _claim(claims: object, path: Sequence[str]) -> object:
    for name in path:
        claims = claims[name]  # type: ignore[index]
    return claims


def _after_prefix(prefix: str, headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A repeated header's values are joined, so that they read as no number and no word."""
    values: dict[str, str] = {}
    for name, value in headers:
        if (lower := name.lower()).startswith(prefix):
            short, value = lower.removeprefix(prefix), value.strip().lower() or "?"
            values[short] = f"{values[short]},{value}" if short in values else value
    return values


def _says(values: dict[str, str], patterns: Iterable[tuple[str, str]]) -> bool:
    return all(re.fullmatch(pattern, values.get(name, "")) for name, pattern in patterns)


def _window(plan: Plan, slot: str, values: dict[str, str], now: int, is_refused: bool) -> Window | None:
    def scaled(suffix: str, unit: int) -> int:
        text = values.get(f"{slot}-{suffix}", "")
        return int(Decimal(text) * unit) if _NUMBER.fullmatch(text) else -1

    used = scaled(plan.used, FULL // plan.full)
    if plan.resets_after and f"{slot}-{plan.resets_at}" not in values:
        resets_at = now - now % SECOND + scaled(plan.resets_after, SECOND)
    else:
        resets_at = scaled(plan.resets_at, SECOND)
    if is_refused and used >= FULL and now - _CLOCK_SKEW < resets_at <= now:
        resets_at = now + _ASK_AGAIN  # A run that waited has woken before the provider's clock got there.
    if not (0 <= used <= _MOST_USED and now < resets_at <= now + _LONGEST_WINDOW):
        return None
    if not plan.minutes:
        return Window(slot, used, resets_at)
    if not MINUTE <= (length := scaled(plan.minutes, MINUTE)) <= _LONGEST_WINDOW:
        return None
    unit, letter = next(each for each in ((DAY, "d"), (HOUR, "h"), (1, "")) if length % each[0] == 0)
    name = f"{length // unit}{letter}" if letter else f"{length // MINUTE}m"
    family = slot.rpartition("-")[0]  # Some models have windows of their own.
    return Window(f"{name}_{family}" if family else name, used, resets_at)

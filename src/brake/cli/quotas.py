"""Subscriptions' windows, in `brake status`."""

from brake.admin.quotas import QuotaStatus
from brake.admin.times import instant_of
from brake.cli.output import bar, print_table, say
from brake.core.windows import now_ms, rough_duration


def print_quotas(quotas: list[QuotaStatus]) -> None:
    if quotas:
        say("")
        print_table(("Subscription", "Window", "Used", "Resets in", "Seen"), map(_row, quotas))


def line_ending(quotas: list[QuotaStatus]) -> str:
    """Each provider's windows, as in ` · anthropic 5h 42%, 7d 10%`. Of several accounts', the fullest."""
    by_provider: dict[str, dict[str, int]] = {}
    for each in quotas:
        windows = by_provider.setdefault(each.provider, {})
        windows[each.window] = max(int(each.used_percent), windows.get(each.window, 0))
    return "".join(
        f" · {provider} " + ", ".join(f"{window} {used}%" for window, used in windows.items())
        for provider, windows in by_provider.items()
    )


def _row(quota: QuotaStatus) -> tuple[str, ...]:
    resets, seen = (instant_of(at) - now_ms() for at in (quota.resets_at, quota.seen_at))
    used = f"{bar(round(quota.used_percent * 100), 100 * 100)} {quota.used_percent:g}%"
    return (quota.provider, quota.window, used, rough_duration(resets), f"{rough_duration(-seen)} ago")

"""The headers in which a subscription's replies say how full it is: `Reply(headers=claude_plan(42))`.

Percentages are of the 5-hour and the weekly window. `now` is in Unix seconds, for a moved clock.
"""

import time

HOUR, DAY = 3600, 86400


def claude_plan(five_hours, week=10, *, resets_in=HOUR, week_resets_in=3 * DAY, overflow=False, now=None):
    """A full window rejects the call, which goes with `Reply(status=429)`, unless `overflow` pays for it."""
    now = int(now or time.time())
    windows = {"5h": (five_hours, now + resets_in), "7d": (week, now + week_resets_in)}
    fullest = max(windows, key=windows.get)
    headers = {
        "status": "allowed" if overflow else _status(windows[fullest][0]),
        "reset": windows[fullest][1],
        "representative-claim": {"5h": "five_hour", "7d": "seven_day"}[fullest],
        "overage-status": "allowed" if overflow else "rejected",
    }
    for name, (used, reset) in windows.items():
        headers |= {
            f"{name}-utilization": used / 100,
            f"{name}-reset": reset,
            f"{name}-status": _status(used),
        }
    if overflow:
        headers["overage-in-use"] = "true"
    return {f"anthropic-ratelimit-unified-{name}": str(value) for name, value in headers.items()}


def chatgpt_plan(five_hours, week=10, *, resets_in=HOUR, week_resets_in=3 * DAY, overflow=False, now=None):
    """`overflow` gives the account credits, which pay once a window is full."""
    now = int(now or time.time())
    headers = {
        "credits-has-credits": overflow,
        "credits-unlimited": False,
        "credits-balance": 250 if overflow else 0,
    }
    windows = {"primary": (five_hours, 300, resets_in), "secondary": (week, 10080, week_resets_in)}
    for name, (used, minutes, left) in windows.items():
        headers |= {f"{name}-used-percent": used, f"{name}-window-minutes": minutes}
        headers[f"{name}-reset-at"] = now + left
    return {f"x-codex-{name}": str(value) for name, value in headers.items()}


def _status(used):
    return "rejected" if used >= 100 else "allowed_warning" if used >= 90 else "allowed"

"""Time: calendar windows, durations and timestamps. Instants are milliseconds since the epoch."""

import re
import time
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

Period = Literal["hour", "day", "week", "month", "total"]
PERIODS: tuple[Period, ...] = get_args(Period)
PERIOD_NAMES = {"hour": "hourly", "day": "daily", "week": "weekly", "month": "monthly", "total": "total"}

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
FOREVER = 2**62

# Totals are kept by the quarter hour, because every time zone's windows start on one.
SLOT = 15 * MINUTE

_UNITS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}
_LONGEST = 36_500 * DAY


class Window(NamedTuple):
    start: int
    end: int


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def window(period: Period, at: int, zone: tzinfo) -> Window:
    if period == "total":
        return Window(0, FOREVER)
    local = local_time(at, zone)
    if period == "hour":
        # Counted back in real time, so the hour that a clock change repeats is two windows.
        start = at - at % SECOND - local.minute * MINUTE - local.second * SECOND
        return Window(start, start + HOUR)
    first = local.date()
    if period == "day":
        after = first + timedelta(days=1)
    elif period == "week":
        first -= timedelta(days=first.weekday())
        after = first + timedelta(days=7)
    else:
        first = first.replace(day=1)
        after = (first + timedelta(days=32)).replace(day=1)
    return Window(midnight(first, zone), midnight(after, zone))


def local_time(at: int, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(at // SECOND, zone)


def midnight(day: date, zone: tzinfo) -> int:
    return instant(datetime(day.year, day.month, day.day, tzinfo=zone))


def instant(moment: datetime) -> int:
    """A moment with no zone is read as UTC."""
    return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * SECOND)


def iso(at: int) -> str:
    return f"{_to_the_second(at // SECOND)}.{at % SECOND:03}Z"


@lru_cache(maxsize=8)
def _to_the_second(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}"


def parse_duration(text: str) -> int:
    """Milliseconds for `90s`, `30m`, `12h` or `7d`; a bare number is seconds. Raises ValueError."""
    match = re.fullmatch(r"([0-9]{1,10}) ?([smhd]?)", text.strip().lower())
    length = int(match[1]) * _UNITS[match[2] or "s"] if match else 0
    if not 0 < length <= _LONGEST:
        raise ValueError(f"{text[:40]!r} is not a duration such as 90s, 30m, 12h or 7d")
    return length


def rough_duration(length: int) -> str:
    """A length of time for people: `45s`, `12m`, `3h 10m`, `6d 2h`."""
    minutes, seconds = divmod(max(length, 0) // SECOND, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m" if minutes else f"{seconds}s"

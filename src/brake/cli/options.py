"""The kinds of value that commands take."""

import re
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from brake.core.money import MICRO, parse_usd
from brake.core.windows import parse_duration


class _Dollars(click.ParamType[Any]):
    """Gives micro-dollars."""

    name = "usd"

    def __init__(self, or_none: bool = False) -> None:
        self._or_none = or_none

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if self._or_none and str(value).strip().lower() in NONE_WORDS:
            return NONE
        try:
            return parse_usd(value) // MICRO
        except ValueError as error:
            self.fail(str(error), param, ctx)


class _Duration(click.ParamType[Any]):
    """Gives milliseconds."""

    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        try:
            return parse_duration(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


class WholeOrNone(click.ParamType[Any]):
    """Gives a number from 1 to `most`, or NONE. `unit` is a sign that may follow it."""

    name = "n|none"

    def __init__(self, most: int, unit: str = "") -> None:
        self._most = most
        self._unit = unit

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        text = str(value).strip().lower()
        if text in NONE_WORDS:
            return NONE
        digits = text.removesuffix(self._unit).strip()
        if not (_WHOLE.fullmatch(digits) and 1 <= (number := int(digits.replace(",", ""))) <= self._most):
            self.fail(f"give a whole number from 1 to {self._most:,}, or none", param, ctx)
        return number


_WHOLE = re.compile(r"[0-9]{1,10}|[0-9]{1,3}(,[0-9]{3}){1,2}")
NONE = "none"
NONE_WORDS = (NONE, "null", "off")
DOLLARS = _Dollars()
DOLLARS_OR_NONE = _Dollars(or_none=True)
DURATION = _Duration()
PERCENT = WholeOrNone(100, "%")

json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
csv_flag = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")


def limit_option(default: int) -> Callable[[Any], Any]:
    return click.option(
        "--limit",
        type=click.IntRange(1, 100_000),
        default=default,
        show_default=True,
        help="Show at most this many.",
    )


def ago(duration: int | None) -> datetime | None:
    return None if duration is None else datetime.now(UTC) - timedelta(milliseconds=duration)


def from_now(duration: int | None) -> datetime | None:
    return None if duration is None else ago(-duration)


def read_secret(prompt: str) -> str:
    """From a hidden prompt or standard input, so that it stays out of the shell's history."""
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, err=True))
    return sys.stdin.buffer.read(8192).decode("utf-8-sig", errors="replace")

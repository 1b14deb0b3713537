"""The kinds of value that commands take."""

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


NONE = "none"
NONE_WORDS = (NONE, "null", "off")
DOLLARS = _Dollars()
DOLLARS_OR_NONE = _Dollars(or_none=True)
DURATION = _Duration()

json_flag = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
csv_flag = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")


def limit_option(default: int) -> Callable[[Any], Any]:
    return click.option(
        "--limit",
        type=click.IntRange(1, 100_000),
        default=default,
        show_default=True,
        help="At most so many.",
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

"""What commands print. Every cell may be other people's text, so none can hold an escape or a formula."""

import csv
import sys
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

import click
import msgspec

from brake.core.text import printable

_BAR_WIDTH = 16
_EIGHTHS = " ▏▎▍▌▋▊▉"


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def say(text: str, err: bool = False) -> None:
    click.echo(printable(text, 5000), err=err)


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> None:
    """Cells are never cut short, as they hold ids that people copy."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False, header_style="bold")
    for heading in headings:
        table.add_column(heading, justify="right" if heading in right else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(Text("-" if cell is None else printable(str(cell))) for cell in row))
    Console(width=10_000).print(table)


def print_csv(columns: Sequence[str], items: Iterable[object]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    for item in items:
        values = msgspec.to_builtins(item)
        writer.writerow(_cell(values[column]) for column in columns)


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def bar(part: int, whole: int) -> str:
    full, eighths = divmod(min(part, whole) * _BAR_WIDTH * 8 // whole if whole else 0, 8)
    return ("█" * full + _EIGHTHS[eighths]).rstrip().ljust(_BAR_WIDTH, "·")


def when(timestamp: str | None) -> str | None:
    """In this machine's time zone."""
    return timestamp and f"{datetime.fromisoformat(timestamp).astimezone():%Y-%m-%d %H:%M:%S}"

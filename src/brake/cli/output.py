"""What commands print. Every cell may be other people's text, so none can hold an escape or a formula."""

import csv
import sys
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import lru_cache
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
    lines = [headings, *(["-" if cell is None else printable(str(cell)) for cell in row] for row in rows)]
    columns = [_aligned(cells, to_right=cells[0] in right) for cells in zip(*lines, strict=True)]
    header, *body = ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
    click.echo("\n".join([click.style(header, bold=True), *body]))


def _aligned(cells: Sequence[str], to_right: bool) -> list[str]:
    widths = [len(cell) if cell.isascii() else _width(cell) for cell in cells]
    widest = max(widths)
    pad = str.rjust if to_right else str.ljust
    return [pad(cell, len(cell) + widest - width) for cell, width in zip(cells, widths, strict=True)]


@lru_cache(maxsize=1024)
def _width(text: str) -> int:
    """In a terminal, where an accent takes no column, and a Chinese character or an emoji takes two."""
    spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(char) in ("W", "F") else 1 for char in spacing)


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

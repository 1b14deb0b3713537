"""What stays the same when an agent repeats itself: digests of requests, and tool results without noise."""

import re
from collections.abc import Iterable

import msgspec
import xxhash
from msgspec import Raw

# What agents wrap around a command's output, and which differs on every run of the same command.
_NOISE = re.compile(
    r"^(?:Chunk ID|Wall time|Process Group PGID|Background PIDs|Original token count)\b.*\n?"
    r'|\\*"(?:chunk_id|wall_time_seconds|duration_seconds|duration_ms)\\*": ?(?:\\*"\w*\\*"|[\d.e+-]+)',
    re.MULTILINE,
)
_REMINDER, _REMINDER_END = "<system-reminder>", "</system-reminder>"


def digest(parts: Iterable[bytes | Raw | str]) -> int:
    """A signed 64-bit digest."""
    state = xxhash.xxh3_64()
    for part in parts:
        state.update(part.encode(errors="replace") if isinstance(part, str) else part)
        state.update(b"\0")
    return int.from_bytes(state.digest(), signed=True)


def text_of(value: Raw) -> str:
    """A JSON string's text, or any other JSON value as it was written."""
    try:
        return msgspec.json.decode(value, type=str)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return bytes(value).decode(errors="replace")


def steady(result: str) -> str:
    """A tool's result without run ids, timings, or the reminders that Claude Code appends."""
    first, *rest = result.split(_REMINDER)
    kept = [
        first,
        *(piece.partition(_REMINDER_END)[2] if _REMINDER_END in piece else piece for piece in rest),
    ]
    return _NOISE.sub("", "".join(kept)).strip()

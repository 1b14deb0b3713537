"""Reading and editing the settings file."""

import fcntl
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from brake.core import paths
from brake.core.errors import BrakeError, invalid_input
from brake.core.text import printable
from brake.policy.settings.model import Settings
from brake.policy.settings.parse import parse

MAX_BYTES = 256 * 1024


def load(path: Path) -> Settings:
    """The defaults if there is no file. A broken one raises BrakeError with file, line or key, and cause."""
    return _checked(path, *_read(path))


def edited_at(path: Path) -> int | None:
    """What `load` would now give as `Settings.edited_at`, without reading the file."""
    try:
        return _edit_time(path.stat())
    except FileNotFoundError:
        return None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lets one editor in at a time. The lock is on the folder, since an edit replaces the file."""
    paths.make_private_dir(path.parent)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def edit(path: Path, change: Callable[[dict[str, Any]], None]) -> Settings:
    """Applies `change` to the file's JSON and saves it, unless the result is broken. Comments are lost.

    The caller has the file `locked`.
    """
    document, _ = _read(path)
    _checked(path, document, None)
    change(document)
    _checked(path, document, None)
    paths.write_private(path, json.dumps(document, indent=2) + "\n")
    return load(path)


def decode(data: bytes) -> dict[str, Any]:
    """A JSON object as people save one. Raises ValueError with the cause."""
    if len(data) > MAX_BYTES:
        raise ValueError(f"the file is over the limit of {MAX_BYTES // 1024} KB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8 text; save it as UTF-8") from None
    if not text.strip():
        raise ValueError("the file is empty; it must hold one object, such as {}")
    import json5

    try:
        document = json5.loads(text, allow_duplicate_keys=False)
    except RecursionError:
        raise ValueError("the file is nested too deeply") from None
    except ValueError as error:
        raise ValueError(str(error).replace("<string>:", "line ")) from None
    if not isinstance(document, dict):
        raise ValueError("the file must hold one object, in {braces}")
    # json5 leaves an escaped emoji as two halves, which nothing can encode.
    halves = json.dumps(document, ensure_ascii=False).encode("utf-16", "surrogatepass")
    joined: dict[str, Any] = json.loads(halves.decode("utf-16", "replace"))
    return joined


def _read(path: Path) -> tuple[Any, int | None]:
    try:
        with path.open("rb") as source:
            at = _edit_time(os.fstat(source.fileno()))
            return decode(source.read(MAX_BYTES + 1)), at
    except FileNotFoundError:
        return {}, None
    except OSError as error:
        raise _broken(path, error.strerror or "cannot be read") from None
    except ValueError as error:
        raise _broken(path, str(error)) from None


def _edit_time(status: os.stat_result) -> int:
    return status.st_mtime_ns // 1_000_000


def _checked(path: Path, document: Any, at: int | None) -> Settings:
    try:
        return parse(document, at)
    except ValueError as error:
        raise _broken(path, str(error)) from None


def _broken(path: Path, cause: str) -> BrakeError:
    return invalid_input(f"{path}: {printable(cause)}")

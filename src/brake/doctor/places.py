"""Where people keep keys and agents' settings. Many of these paths will not exist."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from brake.agents.registry import PROFILES

DEPTH = 3
MOST_FOLDERS = 20_000

_SKIPPED = {"node_modules", "venv", "__pycache__", "site-packages", "vendor", "target", "Library"}
_SHELL_FILES = (".profile", ".bashrc", ".bash_profile", ".zshrc", ".zshenv", ".zprofile")


def env_files() -> Iterator[Path]:
    """In this folder, a few levels below it, every folder above it, and the home folder."""
    here = Path.cwd()
    for folder, names in islice(_below(here), MOST_FOLDERS):
        yield from (folder / name for name in sorted(names) if _is_env_file(name))
    for folder in (*here.parents, Path.home()):
        _, _, names = next(os.walk(folder), ("", [], []))
        yield from (folder / name for name in sorted(names) if _is_env_file(name))


def shell_files() -> list[Path]:
    return [Path.home() / name for name in (*_SHELL_FILES, ".config/fish/config.fish")]


def login_files(environ: Mapping[str, str]) -> list[Path]:
    return [Path(path) for profile in PROFILES for path in profile.files(environ).logins]


def agent_files(environ: Mapping[str, str]) -> list[Path]:
    return [Path(path) for profile in PROFILES for path in profile.files(environ).may_hold_keys()]


def _below(top: Path) -> Iterator[tuple[Path, list[str]]]:
    for folder, children, names in os.walk(top):
        deeper = len(Path(folder).relative_to(top).parts) < DEPTH
        children[:] = sorted(name for name in children if deeper and name[0] != "." and name not in _SKIPPED)
        yield Path(folder), names


def _is_env_file(name: str) -> bool:
    return name.startswith(".env") or name.endswith(".env")

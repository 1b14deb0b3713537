"""Where people keep keys and agents' settings. Many of these paths will not exist."""

import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from brake.session.agents.claude import MANAGED_FOLDERS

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


def claude_settings(environ: Mapping[str, str]) -> list[Path]:
    project = (Path.cwd() / ".claude" / name for name in ("settings.json", "settings.local.json"))
    managed = (Path(folder, "managed-settings.json") for folder in MANAGED_FOLDERS)
    return list(dict.fromkeys([_claude(environ) / "settings.json", *project, *managed]))


def codex_settings(environ: Mapping[str, str]) -> list[Path]:
    profiles = sorted(_codex(environ).glob("*.config.toml"))
    return list(
        dict.fromkeys([_codex(environ) / "config.toml", *profiles, Path.cwd() / ".codex/config.toml"])
    )


def gemini_settings(environ: Mapping[str, str]) -> list[Path]:
    return list(dict.fromkeys([_gemini(environ) / "settings.json", Path.cwd() / ".gemini/settings.json"]))


def opencode_settings(environ: Mapping[str, str]) -> list[Path]:
    folders = (_folder(environ, "XDG_CONFIG_HOME", ".config") / "opencode", Path.cwd())
    return [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]


def login_files(environ: Mapping[str, str]) -> list[Path]:
    return [
        _claude(environ) / ".credentials.json",
        _codex(environ) / "auth.json",
        _gemini(environ) / "oauth_creds.json",
        _folder(environ, "XDG_DATA_HOME", ".local/share") / "opencode/auth.json",
    ]


def agent_files(environ: Mapping[str, str]) -> list[Path]:
    listings = (claude_settings, codex_settings, gemini_settings, opencode_settings, login_files)
    return [
        *(path for listing in listings for path in listing(environ)),
        *(Path.home() / ".claude.json", Path.cwd() / ".mcp.json"),
        *(_codex(environ) / ".env", _gemini(environ) / ".env", Path.cwd() / ".gemini/.env"),
    ]


def _below(top: Path) -> Iterator[tuple[Path, list[str]]]:
    for folder, children, names in os.walk(top):
        deeper = len(Path(folder).relative_to(top).parts) < DEPTH
        children[:] = sorted(name for name in children if deeper and name[0] != "." and name not in _SKIPPED)
        yield Path(folder), names


def _is_env_file(name: str) -> bool:
    return name.startswith(".env") or name.endswith(".env")


def _folder(environ: Mapping[str, str], variable: str, default: str) -> Path:
    return Path(environ.get(variable) or Path.home() / default)


def _claude(environ: Mapping[str, str]) -> Path:
    return _folder(environ, "CLAUDE_CONFIG_DIR", ".claude")


def _codex(environ: Mapping[str, str]) -> Path:
    return _folder(environ, "CODEX_HOME", ".codex")


def _gemini(environ: Mapping[str, str]) -> Path:
    return _folder(environ, "GEMINI_CLI_HOME", "") / ".gemini"

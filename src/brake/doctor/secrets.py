"""Finds the secrets that an agent could read. A finding gives a secret's place and kind, never its value."""

import os
import re
import shlex
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from brake.core import paths
from brake.core.ids import KEY_PREFIX, TOKEN_PREFIX
from brake.doctor import places
from brake.doctor.findings import Finding
from brake.providers.builtin import BUILT_IN
from brake.session.environment import key_variables

LARGEST_FILE = 8 * 1024 * 1024

# The first that matches names the provider.
_SHAPES = {
    **dict(shape for provider in BUILT_IN for shape in provider.key_shapes),
    "an API key": "sk-(?!ant-)(?=[A-Za-z0-9]{32})",
    "a Brake admin token": TOKEN_PREFIX,
}
# A provider's variable, or another key or token whose name starts with the same word.
_FIRST_WORDS = "|".join(dict.fromkeys(name.partition("_")[0] for name in key_variables()))
_VARIABLE = rf"(?:(?:{_FIRST_WORDS})_(?:[A-Z]{{1,12}}_){{0,3}}(?:KEY|TOKEN)|{'|'.join(key_variables())})"
_VALUE = r"[A-Za-z0-9_.+/=-]{16,}"
_SECRET = re.compile(
    rf"""(?<![\w-])(?:(?P<name>\w{{0,20}}?{_VARIABLE})["']?[ \t]*[=: ][ \t]*["']?(?!/)(?P<value>{_VALUE})"""
    rf"|(?P<bare>(?:{'|'.join(_SHAPES.values())})[\w-]{{20,}}))"
)
_PLACEHOLDER = re.compile(rf"{KEY_PREFIX}|xxxxx|your|placeholder|example|changeme|\.\.\.", re.IGNORECASE)
_LOGIN = re.compile(r'"(?:accessToken|access_token|access|refresh_token)"\s*:\s*"[^"]')
_ISOLATE = "Run agents with `brake session --isolate`, or as another OS user."


def admin_token(settings_path: Path) -> Iterator[Finding]:
    saved = paths.token_files()
    readable = [path for path in saved if '"adminToken"' in _text(path)]
    for path in readable:
        message = f"An agent that runs as you can read the admin token in {path}, and lift its own caps."
        yield Finding("admin-token", "warning", message, _ISOLATE)
    if not readable:
        yield Finding("admin-token", "ok", "No saved admin token is readable by this user.")
    read_or_write, write = 0o066, 0o022
    for path, too_open in (
        *((path, read_or_write) for path in (*saved, paths.master_key_file())),
        *((path, write) for path in (settings_path, paths.ledger_file())),
    ):
        with suppress(OSError):
            if mode := path.stat().st_mode & too_open:
                message = f"Other users can {'change' if mode & write else 'read'} {path}."
                yield Finding("permissions", "problem", message, shlex.join(["chmod", "600", str(path)]))


def real_keys(environ: Mapping[str, str]) -> Iterator[Finding]:
    files = [*places.env_files(), *places.agent_files(environ), *places.shell_files()]
    findings = list(_in_files(path for path in dict.fromkeys(files) if path != paths.token_file()))
    yield from findings or [
        Finding("keys", "ok", "No real key is in .env files, agents' settings or shell start-up files.")
    ]
    for path in places.login_files(environ):
        if _LOGIN.search(_text(path)):
            message = f"{path} holds a login, which an agent that tries on purpose could use without Brake."
            yield Finding("logins", "warning", message, "To rule that out, log out and use an API key.")


def kinds_by_line(text: str) -> dict[int, str]:
    """What each line that holds a key calls it, or else whose key it looks like."""
    found = {}
    for number, line in enumerate(text.split("\n"), 1):
        for match in _SECRET.finditer(line):
            if not _PLACEHOLDER.search(match["value"] or match["bare"]):
                shapes = (kind for kind, shape in _SHAPES.items() if re.match(shape, match[0]))
                found[number] = match["name"] or next(shapes)
    return found


def _in_files(files: Iterable[Path]) -> Iterator[Finding]:
    for path in files:
        if found := kinds_by_line(_text(path)):
            shown = [f"{kind} on line {number}" for number, kind in found.items()]
            more = f" and {len(shown) - 5} more" if len(shown) > 5 else ""
            yield Finding(
                "keys",
                "problem",
                f"{path} holds {', '.join(shown[:5])}{more}. An agent could read it and spend around Brake.",
                "Store a provider's key with `brake credentials add PROVIDER`, and delete it from the file.",
            )


def _text(path: Path) -> str:
    """Nothing for what this user, and so the agent, cannot read. A secret manager's pipe is not opened."""
    with suppress(OSError):
        if stat.S_ISREG(os.stat(path).st_mode):
            with path.open("rb") as file:
                data = file.read(LARGEST_FILE)
            wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
            return data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    return ""

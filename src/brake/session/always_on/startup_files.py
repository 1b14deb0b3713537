"""Finds the shells' startup files, and adds or removes Brake's block. Every other byte stays as it is."""

import errno
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from brake.core.errors import BrakeError

_START = b"# >>> brake enable >>>"
_END = b"# <<< brake enable <<<"
_NOTE = b"# `brake disable` removes this block. Keep it last in the file."
_MADE_FILE = b"# Brake made this file."
_MARKER = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*(%b|%b)[ \t\r]*(?:\n|\Z)" % (_START, _END), re.M)
# A login bash reads only the first of these that exists.
_BASH_LOGIN = (".bash_profile", ".bash_login", ".profile")


def in_use(env: Mapping[str, str]) -> list[Path]:
    """The files that the installed shells read at their start. Some may not exist yet."""
    home = Path.home()
    files = []
    if _program("bash", env):
        # A login file often changes PATH after it has read .bashrc, or never reads it.
        login = next((name for name in _BASH_LOGIN if (home / name).exists()), ".profile")
        files += [home / ".bashrc", home / login]
    if zsh := _program("zsh", env):
        files.append(_zsh_folder(zsh, env) / ".zshrc")
    if _program("fish", env):
        files.append(fish_file(env))
    return list({os.path.realpath(path): path for path in files}.values())


def usual(env: Mapping[str, str]) -> list[Path]:
    """Every file that may have a block, whichever shells are installed."""
    home = Path.home()
    in_home = [home / name for name in (".bashrc", *_BASH_LOGIN, ".zshrc")]
    return [*in_home, Path(env.get("ZDOTDIR") or home) / ".zshrc", fish_file(env)]


def is_fish(path: Path) -> bool:
    return path.suffix == ".fish"


def block(body: str, made_file: bool = False) -> bytes:
    notes = [_NOTE, _MADE_FILE] if made_file else [_NOTE]
    return b"\n".join([_START, *notes, os.fsencode(body) + _END, b""])


def add(path: Path, body: str) -> bool:
    """Makes the block the last thing in the file, and returns whether the file changed."""
    old = _read(path)
    rest, made_file = (b"", True) if old is None else _without_blocks(old, path)
    if b"\0" in rest:
        cause = f"{path} is not plain text; it may have been saved as UTF-16."
        raise BrakeError("failed", cause, advice="Save it as UTF-8.")
    # The line break is always added and always removed, so a file that lacked a last one is restored too.
    new = rest + b"\n" + block(body, made_file)
    added_by_hand = block(body) in (old or b"") and not os.access(path, os.W_OK)
    if new == old or added_by_hand:
        return False
    _replace(path, new)
    return True


def remove(path: Path) -> bool:
    """Returns whether the file had a block."""
    old = _read(path)
    if old is None:
        return False
    rest, made_file = _without_blocks(old, path)
    if rest == old:
        return False
    if made_file and not rest:
        path.resolve().unlink()
        if is_fish(path):
            with suppress(OSError):  # It holds more than this file.
                path.parent.rmdir()
    else:
        _replace(path, rest)
    return True


def syntax_problem(path: Path, env: Mapping[str, str]) -> str:
    """A shell stops reading a file at a syntax error, and so never reaches the block. Runs none of it."""
    shell = "fish" if is_fish(path) else "zsh" if path.name == ".zshrc" else "bash"
    options = ["-O", "extglob", "-n"] if shell == "bash" else ["-n"]  # The file may switch extglob on.
    with suppress(OSError, subprocess.SubprocessError):
        command = [_program(shell, env) or shell, *options, str(path)]
        check = subprocess.run(command, env=env, input=b"", capture_output=True, timeout=10, check=False)
        # zsh -n also fails on sound files, since it expands some words without their variables.
        if check.returncode and (shell != "zsh" or re.search(rb"parse error|unmatched", check.stderr)):
            return f"{shell} stops at a syntax error before Brake's block. `{shell} -n {path}` shows it."
    return ""


def _without_blocks(text: bytes, path: Path) -> tuple[bytes, bool]:
    """The user's own part of a file, and whether Brake made the file."""
    made_file = False
    while start := _MARKER.search(text):
        end = _MARKER.search(text, start.end())
        if start[1] != _START or end is None or end[1] != _END:
            cause = f"{path} has only a part of Brake's block: the line `{start[1].decode()}` has no partner."
            raise BrakeError("failed", cause, advice="Delete what is left of the block.")
        made_file |= _MADE_FILE in text[start.end() : end.start()]
        before, after = text[: start.start()], text[end.end() :]
        # An editor may have changed every line ending, this one's too.
        shorter = before.removesuffix(b"\r\n" if start[0].endswith(b"\r\n") else b"\n")
        would_join_lines = after and shorter and not shorter.endswith(b"\n")
        text = (before if would_join_lines else shorter) + after
    return text, made_file


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _replace(path: Path, content: bytes) -> None:
    """Atomically, since a full disk must not cost the user the file. A link stays a link."""
    target = path.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)


def _program(shell: str, env: Mapping[str, str]) -> str | None:
    own = env.get("SHELL", "")
    return own if os.path.basename(own) == shell else shutil.which(shell, path=env.get("PATH"))


def _zsh_folder(zsh: str, env: Mapping[str, str]) -> Path:
    """~/.zshenv often sets ZDOTDIR without exporting it, so only zsh can tell."""
    with suppress(OSError, subprocess.SubprocessError):
        command = [zsh, "-c", r'printf "\0%s" "${ZDOTDIR:-$HOME}"']
        said = subprocess.run(command, env=env, input=b"", capture_output=True, timeout=10, check=True).stdout
        if b"\0" in said:
            return Path(os.fsdecode(said.rpartition(b"\0")[2]))
    return Path(env.get("ZDOTDIR") or Path.home())


def fish_file(env: Mapping[str, str]) -> Path:
    """Not a file in conf.d, since fish reads those first, and config.fish could then change PATH."""
    return Path(env.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "fish/config.fish"

"""What a wrapper does with its command: start a session, or become the agent."""

import os
import re
import signal
from collections.abc import Mapping, Sequence
from typing import NoReturn

from brake.core.errors import BrakeError
from brake.session.always_on import lookup

# Subcommands that call no model. They must work even when Brake is killed or its settings are wrong. A word
# that is no subcommand is a prompt to most agents, so list only real ones.
_UPKEEP = {
    "claude": {"auth", "setup-token", "install", "update", "upgrade"},
    "codex": {"login", "logout", "update", "completion", "help", "-V"},
    "opencode": {"auth", "providers", "upgrade", "uninstall", "completion"},
}
_QUESTIONS = {"--version", "-v", "--help", "-h"}
# With this flag, Claude Code reads a subcommand's name as the prompt.
_PRINT = re.compile(r"--print\b|-[a-zA-Z]*p")


def command(name: str, args: Sequence[str], env: Mapping[str, str]) -> list[str] | None:
    """The agent's own program with its arguments, or None if it is not installed."""
    # An IDE extension gives its own copy of the agent as the first argument.
    if args and os.path.isabs(args[0]) and os.path.basename(args[0]) == name and _is_agent(args[0]):
        return list(args)
    program = lookup.find(name, env).program
    return [program, *args] if program else None


def needs_session(name: str, args: Sequence[str], env: Mapping[str, str]) -> bool:
    if env.get("BRAKE_SESSION") and env.get("BRAKE_URL"):
        return False
    if len(args) == 1 and args[0] in _QUESTIONS:
        return False
    return not args or args[0] not in _UPKEEP.get(name, ()) or any(map(_PRINT.match, args))


def session_arguments(argv: Sequence[str], program: str) -> list[str]:
    """Brake's arguments for a plain command. Unless the settings say otherwise, it asks at a cap."""
    from brake.core import paths
    from brake.policy.settings import file

    asks = _is_at_terminal() and file.load(paths.settings_file(program)).session.on_cap is None
    return ["session", *(["--on-cap", "ask"] if asks else []), "--", *argv]


def become(argv: Sequence[str]) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execv(argv[0], list(argv))
    except OSError as problem:
        raise BrakeError("failed", f"cannot start {argv[0]}: {problem.strerror}.") from None


def _is_at_terminal() -> bool:
    """An IDE, a pipeline and a background job have nobody to answer, and must not wait for hours."""
    try:
        return os.tcgetpgrp(0) == os.tcgetpgrp(1) == os.getpgrp()
    except OSError:
        return False


def _is_agent(path: str) -> bool:
    is_wrapper = os.path.exists(os.path.join(os.path.dirname(path), lookup.MARK))
    return os.path.isfile(path) and os.access(path, os.X_OK) and not is_wrapper

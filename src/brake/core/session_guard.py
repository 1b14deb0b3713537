"""Tells whether this process runs inside a `brake session`, where an agent must not loosen its own caps.

An agent can change its environment, so the command lines of the process's ancestors count too. This stops an
agent that tries the CLI, not one that edits Brake's files.
"""

import os
from contextlib import suppress
from itertools import dropwhile

_PROGRAMS = ("brake", "relayplane")


def in_session() -> bool:
    if os.environ.get("BRAKE_SESSION"):
        return True
    import psutil

    for ancestor in psutil.Process().parents():
        with suppress(psutil.Error):
            if _is_session(ancestor.cmdline()):
                return True
    return False


def connects_from_session(from_port: int, to_port: int) -> bool:
    """Whether a session, or a process that one started, has a TCP connection between these ports."""
    import psutil

    for session in psutil.process_iter(["cmdline"]):
        if _is_session(session.info["cmdline"] or []):
            members = [session]  # Its tunnels connect for its command.
            with suppress(psutil.Error):
                members += session.children(recursive=True)
            for member in members:
                with suppress(psutil.Error):
                    connected = (each for each in member.net_connections("tcp") if each.raddr)
                    if any((each.laddr[1], each.raddr[1]) == (from_port, to_port) for each in connected):
                        return True
    return False


def _is_session(command: list[str]) -> bool:
    """`python [OPTIONS] brake session …`, and not a wrapper such as `nohup brake session …`."""
    if not command or not os.path.basename(command[0]).lower().startswith("python"):
        return False
    words = list(dropwhile(lambda word: word.startswith("-"), command[1:]))
    return words[1:2] == ["session"] and os.path.basename(words[0]) in _PROGRAMS

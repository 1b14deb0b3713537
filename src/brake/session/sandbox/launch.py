"""Starts bubblewrap, and learns whether the sandbox came up and which process the command is."""

import os
import socket
import struct
import sys
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, BinaryIO

from brake.agents.connection import Connection
from brake.core.errors import BrakeError
from brake.session import child, shims
from brake.session.environment import SHORTEST_SECRET
from brake.session.sandbox import entry, mounts, seccomp

if TYPE_CHECKING:
    from brake.session.sandbox.lock import Network

NAMESPACES = ("--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent")
SENDER = struct.Struct("iII")  # struct ucred, whose pid the kernel translates into our namespace.
OTHER_WAY = "Or run the agent as another OS user, as docs/sandbox.md describes."
WITHOUT_LOCK = "Without the lock, a session still caps every program that follows HTTPS_PROXY."


def _bubblewrap(locked: bool) -> str:
    flag, other_way = ("--lock-network", WITHOUT_LOCK) if locked else ("--isolate", OTHER_WAY)
    if sys.platform != "linux":
        raise BrakeError("failed", f"brake: {flag} needs Linux.", advice=other_way)
    program = shims.find("bwrap", os.environ.get("PATH", os.defpath))
    if program is None:
        advice = f"Install the package named bubblewrap. {other_way}"
        raise BrakeError(
            "failed", f"brake: {flag} needs bubblewrap, and bwrap is not on PATH.", advice=advice
        )
    return program


def start(
    path: str,
    argv: Sequence[str],
    env: Mapping[str, str],
    connection: Connection,
    secrets: Collection[str],
    network: "Network | None" = None,
) -> child.Child:
    locked = network is not None
    program = _bubblewrap(locked)
    hidden = [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]
    view = mounts.arguments(hidden, env, connection, locked)
    namespaces = [*NAMESPACES, "--unshare-net"] if locked else NAMESPACES
    ours, theirs = socket.socketpair()
    with ours:
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, True)
        with theirs, _pipe_holding(seccomp.program(locked)) as rules:
            theirs.set_inheritable(True)
            options = [*namespaces, *view, "--seccomp", str(rules.fileno()), "--chdir", os.getcwd()]
            inside = [*shims.python_calling(entry.__name__, "enter"), str(theirs.fileno()), path, *argv]
            # bubblewrap would die of a Ctrl-C that the command handles, and take the command with it.
            pid = child.spawn(program, [program, *options, "--", *inside], env, child.PASSED_ON - child.STOPS)
        ready, sender, _, _ = ours.recvmsg(1, socket.CMSG_SPACE(SENDER.size))
        try:
            if not ready:
                raise _not_made(locked)
            running = child.Child(pid, SENDER.unpack(sender[0][2])[0])
            if network:
                network.open_in(running.command_pid)
        except BrakeError:
            ours.close()
            os.waitpid(pid, 0)
            raise
        ours.send(b"!")
    return running


def _not_made(locked: bool) -> BrakeError:
    cause = "brake: bubblewrap could not make the sandbox, for the reason above. The command was not run."
    kinds, other_way = ("user and network", WITHOUT_LOCK) if locked else ("user", OTHER_WAY)
    return BrakeError("failed", cause, advice=f"It needs unprivileged {kinds} namespaces. {other_way}")


def _pipe_holding(data: bytes) -> BinaryIO:
    """The end that a child can read. `data` must fit in a pipe's buffer."""
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(data)
    os.set_inheritable(reading, True)
    return open(reading, "rb")

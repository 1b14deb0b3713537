"""Starts Brake's commands and servers by forking a process that has already imported Brake.

Importing is most of a command's time. Each command is still a process of its own, which enters by the same
function as the installed program, with the environment, folder and streams that it is given.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ENV = {"LANG": "C.UTF-8"}
# These look at the installation that they were started from.
_NEVER_FORKED = ("enable", "disable", "doctor", "demo")
# A fork writes its own command line over the launcher's, so that one must be long enough.
_ROOM_FOR_ARGUMENTS = " " * 1_000
_READ_AT_PYTHONS_START = ("PYTHON", "LANG", "LC_", "LD_")


def can_fork(args, env):
    early = {name: value for name, value in env.items() if name.startswith(_READ_AT_PYTHONS_START)}
    return early == ENV and not any(arg in _NEVER_FORKED for arg in args[1:2])


class Launcher:
    def __init__(self, home):
        self._requests, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            command = [sys.executable, "-P", Path(__file__).with_name("preloaded.py"), str(theirs.fileno())]
            self._process = subprocess.Popen(
                [*command, _ROOM_FOR_ARGUMENTS],
                env=ENV | {"HOME": str(home)},
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def close(self):
        self._requests.close()
        self._process.wait()

    def fork(self, args, env, cwd, streams):
        """`streams` are the open files for its stdin, stdout and stderr."""
        env = {name: os.fsdecode(value) for name, value in env.items()}
        request = json.dumps({"args": args, "env": env, "cwd": str(cwd)}).encode()
        news, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            socket.send_fds(self._requests, [request], [each.fileno() for each in (theirs, *streams)])
        return Forked(args, news)


class Forked:
    """As much of `subprocess.Popen` as tests use. `news` brings its pid, and later its exit code."""

    def __init__(self, args, news):
        self.args = args
        self.pid = int(news.recv(16))
        self.returncode = None
        self._news = news

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.wait()
        self._news.close()

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            watch = select.poll()
            watch.register(self._news, select.POLLIN)
            if not watch.poll(None if timeout is None else timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = int(self._news.recv(16, socket.MSG_PEEK))  # Another thread may wait too.
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

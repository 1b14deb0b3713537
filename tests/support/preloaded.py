"""The process that `Launcher` forks. Its first argument is the socket on which requests come."""

import atexit
import ctypes
import gc
import json
import os
import socket
import sys
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from brake import cli
from brake.core import start_up
from brake.pricing.installed import installed_catalog

LONGEST_REQUEST = 1 << 20
IMPORTED_ON_USE = (
    *("brake.server.standing", "brake.ledger.stores.postgres", "json5", "psutil", "uvloop"),
    *("brake.session.run", "brake.server.embedded", "brake.intercept.opener", "brake.intercept.opened"),
    *("brake.session.interception", "brake.session.pause.pauser", "cryptography.hazmat.backends.openssl"),
)


def preload():
    start_up.begin()
    start_up.import_aiohttp()
    for name in cli.COMMANDS:
        cli.root.get_command(None, name)
    for name in IMPORTED_ON_USE:
        import_module(name)
    installed_catalog(None)
    gc.freeze()


def await_request(requests):
    """Returns in a new process for each request. A process between the two reports its pid and its end."""
    while True:
        request, descriptors, _, _ = socket.recv_fds(requests, LONGEST_REQUEST, 4)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not request:
            os._exit(0)
        if os.fork() == 0:
            break
        for descriptor in descriptors:
            os.close(descriptor)
    requests.close()
    news, *streams = descriptors
    if pid := os.fork():
        try:
            os.write(news, b"%d" % pid)
            os.write(news, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    os.close(news)
    return json.loads(request), streams


def become(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    sys.argv = request["args"]
    show_arguments()


def show_arguments():
    """Brake knows a session by its command line in /proc, where a fork would show this process's."""
    fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
    start, end = map(int, fields[45:47])
    line = b"\0".join(map(os.fsencode, (sys.executable, *sys.argv)))[: end - start - 1]
    ctypes.memmove(start, line.ljust(end - start, b"\0"), end - start)


def run():
    """Ends as Python does, but for taking the modules apart, which costs more than most commands."""
    code = 0
    try:
        getattr(cli, Path(sys.argv[0]).name)()
    except SystemExit as stop:
        if not isinstance(stop.code, int):
            raise
        code = stop.code
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    preload()
    become(*await_request(socket.socket(fileno=int(sys.argv[1]))))
    run()

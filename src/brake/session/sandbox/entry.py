"""Runs first inside the sandbox: says that it stands, waits for the word to go, then becomes the command."""

import errno
import os
import signal
import sys


def enter() -> None:
    ready, path, *argv = sys.argv[1:]
    os.write(int(ready), b"!")
    if not os.read(int(ready), 1):  # The session could not finish setting it up.
        sys.exit(1)
    os.close(int(ready))
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    try:
        os.execv(path, argv)
    except OSError as problem:
        if problem.errno == errno.ENOEXEC:  # A script with no #! line.
            os.execv("/bin/sh", ["sh", path, *argv[1:]])
        print(f"brake: cannot start {path!r} in the sandbox: {problem.strerror}", file=sys.stderr)
        sys.exit(127)

"""Ends a child session's command when its parent has ended. It could only retry, or stay paused, for ever."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from brake.admin.me import me
from brake.admin.operation import Nothing
from brake.core.errors import BrakeError
from brake.session import report
from brake.session.hosts import Host
from brake.session.parent import Parent
from brake.session.pause.tree import Tree

_SECONDS_BETWEEN_LOOKS = 2


@contextmanager
def watched(host: Host, parent: Parent, tree: Tree) -> Iterator[None]:
    done, ending = threading.Event(), threading.Lock()

    def watch() -> None:
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            if _has_ended(parent, host):
                with ending:
                    if not done.is_set():
                        report.say(["", "brake: the parent session has ended, so this one ends too."])
                        tree.end()
                return

    threading.Thread(target=watch, name="parent", daemon=True).start()
    try:
        yield
    finally:
        with ending:  # What the command started may take longer to end than the command.
            done.set()


def _has_ended(parent: Parent, host: Host) -> bool:
    """A server that is down may come back, but an embedded session's port closes only with that session."""
    try:
        host.minter.call(me, Nothing())
    except BrakeError as error:
        return error.kind == "invalid_key" or (host.session.embedded and _is_closed(parent.api_url))
    return False


def _is_closed(url: str) -> bool:
    address = urlsplit(url)
    try:
        socket.create_connection((address.hostname, address.port or 80), _SECONDS_BETWEEN_LOOKS).close()
    except OSError as problem:
        return isinstance(problem, ConnectionRefusedError)
    return False

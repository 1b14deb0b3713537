"""`--wrap-up`: watches what the session has left, and keeps the notice that agents' hooks read up to date."""

import os
import shlex
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from brake.admin.me import me
from brake.admin.operation import Nothing
from brake.agents import notice
from brake.core.errors import BrakeError
from brake.session import shims
from brake.session.hosts import Host
from brake.session.wrap_up_notice import notice_for

POLL_SECONDS = 0.5


@contextmanager
def watching(host: Host, folder: Path, percent: int) -> Iterator[None]:
    _install_hook(folder)
    done = threading.Event()

    def watch() -> None:
        written = ""
        while not done.wait(POLL_SECONDS):
            with suppress(BrakeError, OSError):  # The cap holds without the notice. Try again.
                text = notice_for(host.allowed, host.own.call(me, Nothing()), percent)
                if text != written:
                    _publish(folder, text)
                    written = text

    thread = threading.Thread(target=watch, name="wrap-up", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join(POLL_SECONDS)  # A server that hangs must not hold up the end.


def _install_hook(folder: Path) -> None:
    (folder / notice.TOLD).mkdir()
    answer = shlex.join([*shims.python_calling(notice.__name__, "answer_hook"), str(folder)])
    has_work = f'[ -s {shlex.quote(str(folder / notice.NOTICE))} ] || [ "$2" = {notice.ALWAYS} ]'
    # An agent may report a hook that does not read its input.
    script = f'#!/bin/sh\n{has_work} || exec cat >/dev/null\nexec {answer} "$1"\n'
    (folder / notice.HOOK).write_bytes(os.fsencode(script))
    (folder / notice.HOOK).chmod(0o700)


def _publish(folder: Path, text: str) -> None:
    """An isolated agent can put a link in this folder, so no existing file is opened."""
    if not text:  # A cap was raised or has reset.
        (folder / notice.NOTICE).unlink(missing_ok=True)
        return
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=folder, delete=False) as draft:
        draft.write(text)
    os.replace(draft.name, folder / notice.NOTICE)

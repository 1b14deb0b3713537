"""How a session's command is run. What its key may do is in the `SessionRequest`."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from brake.core.on_cap import OnCap
from brake.session.parent import Parent


class Options(NamedTuple):
    command: Sequence[str]
    program: str
    isolate: bool
    keep_env: Collection[str]
    summary_file: Path | None
    fail_on_stop: bool
    intercept: bool = True
    unmetered: Sequence[str] = ()
    lock_network: bool = False
    allow_hosts: Sequence[str] = ()
    on_cap: OnCap = "refuse"
    wrap_up_percent: int | None = None
    parent: Parent | None = None
    """The session that this one is started in."""
    flags: Sequence[str] = ()
    """The session's own arguments, as they were typed."""

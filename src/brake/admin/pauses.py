"""A session's own record of being paused, which `status`, alerts and the summary read."""

from brake.admin.alerted import announce_pause
from brake.admin.operation import Context, Input, Nothing, Output, Reason, operation
from brake.admin.visibility import live_key
from brake.core.errors import BrakeError
from brake.core.text import printable
from brake.ledger import runs
from brake.ledger.keys import Key
from brake.ledger.store import Tx


class PauseRequest(Input):
    waiting_for: Reason = ""


class Paused(Output):
    session_id: str
    paused: bool


@operation("PUT", "/v1/me/pause", ("key",), effect="tightens")
def pause_session(context: Context, asked: PauseRequest) -> Paused:
    """Records that the calling session has paused its command. `brake session` does this."""
    with context.store.write() as tx:
        key = _session_key(tx, context)
        runs.pause(tx, key.session, printable(asked.waiting_for, 500))
        announce_pause(tx, key, context.owner)
    return Paused(key.session, True)


@operation("DELETE", "/v1/me/pause", ("key",), effect="tightens")
def unpause_session(context: Context, _: Nothing) -> Paused:
    """Records that the calling session's command runs again. It lifts no limit."""
    with context.store.write() as tx:
        key = _session_key(tx, context)
        runs.resume(tx, key.session)
    return Paused(key.session, False)


def _session_key(tx: Tx, context: Context) -> Key:
    key = live_key(tx, context)
    if not key.session:
        raise BrakeError("forbidden", "Only a session's key can be paused.")
    return key

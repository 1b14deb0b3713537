"""Ends a session whose command has exited, and settles its exit code."""

import os

from brake.core.errors import BrakeError, stopped_exit_code
from brake.ledger.histories import LastStop
from brake.session.hosts import Host
from brake.session.options import Options


def conclude(host: Host, code: int, options: Options) -> int:
    """Returns the session's exit code, which is also the run's."""
    host.end(code)
    if isinstance(outcome := host.outcome, BrakeError):
        return 1 if code == 0 and options.fail_on_stop else code  # No telling whether a call was stopped.
    # A kill or an expiry can end a run that makes no call, and so has no refusal on record.
    if (ending := host.pauser and host.pauser.ending) and not outcome.stopped_by:
        outcome.stopped_by = LastStop(ending.kind, ending.message, ending.advice)
    stop = outcome.stopped_by
    if code == 0 and options.fail_on_stop and (stop or outcome.cut_replies or host.tally.blocked):
        code = stopped_exit_code(stop.type if stop else "")
        host.amend_exit_code(code)
    if outcome.calls and os.isatty(2):
        from brake.session import receipt

        host.receipt = receipt.lines(host.minter, host.session.session_id)
    return code

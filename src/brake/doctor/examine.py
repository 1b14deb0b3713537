"""Runs every check. One that cannot be made is a problem, never a pass."""

import os
from collections.abc import Iterator

from brake.admin.client import connect
from brake.core import paths
from brake.core.errors import BrakeError
from brake.doctor import agents, endpoints, secrets, state
from brake.doctor.findings import Finding, from_error
from brake.ledger.upgrade import UpgradeBlocked


def examine(program: str, prove: bool) -> Iterator[Finding]:
    settings_path = paths.settings_file(program)
    yield from state.settings(settings_path)
    yield from agents.check(os.environ, settings_path)
    admin = None
    try:
        admin = connect(program, tolerant=True)
        for check in (state.caps, state.paid_hosts, state.list_prices, state.alerts):
            yield from check(admin)
    except BrakeError as error:
        yield from_error("ledger", error)
        if isinstance(error, UpgradeBlocked):
            admin = None
    yield from secrets.admin_token(settings_path)
    yield from secrets.real_keys(os.environ)
    yield from endpoints.check(os.environ, agents.in_sessions(os.environ))
    if prove and admin:
        from brake.doctor import proof

        try:
            yield proof.prove(admin)
        except BrakeError as error:
            yield from_error("proof", error)

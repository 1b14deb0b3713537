"""Every operation that the admin API serves."""

from typing import Any

from brake.admin import (
    caps,
    control,
    credentials,
    custom_apis,
    events,
    keys,
    kills,
    me,
    minting,
    org,
    pauses,
    prices,
    reconcile,
    reports,
    runs,
    runs_receipt,
    sessions,
    status,
    stopped_session,
    tokens,
    unmetered,
    verify,
    webhooks,
)
from brake.admin.operation import Operation

_MODULES = (
    *(status, me, caps, kills, minting, sessions, keys, tokens, credentials, org, reports, events),
    *(prices, control, webhooks, custom_apis, verify, unmetered, stopped_session, pauses, reconcile),
    *(runs, runs_receipt),
)

OPERATIONS: list[Operation[Any, Any]] = list(
    dict.fromkeys(
        value for module in _MODULES for value in vars(module).values() if isinstance(value, Operation)
    )
)

"""Alerts enter the outbox here, in the transaction that causes them. `brake.alerts` sends them."""

from typing import Any

import msgspec
from msgspec import Struct

from brake.core import ids
from brake.core.errors import BrakeError
from brake.core.money import micros_down, micros_up, usd, usd_cost
from brake.core.scopes import Payer, Scope
from brake.core.windows import HOUR, PERIOD_NAMES
from brake.ledger.counters import CapBalance
from brake.ledger.store import Tx


class Notice(Struct, frozen=True):
    type: str
    """`threshold`, `blocked`, `loop` or `kill`."""
    title: str
    text: str
    data: dict[str, Any]
    once: str = ""
    """Of the notices that share this name, only the first is kept."""


def post(tx: Tx, notice: Notice, owner: str = "") -> bool:
    """Whether the notice was new. `owner` is the process whose call caused it."""
    alert_id = ids.new_id("alert")
    data = msgspec.json.encode(notice.data).decode()
    return bool(
        tx.rows(
            "INSERT INTO alerts (id, once, at, type, title, body, data, owner) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (once) DO NOTHING RETURNING id",
            (alert_id, notice.once or alert_id, tx.now, notice.type, notice.title, notice.text, data, owner),
        )
    )


def threshold(balance: CapBalance, percent: int) -> Notice:
    title = f"{balance.cap.scope} has spent {percent}% of its {PERIOD_NAMES[balance.cap.period]} cap"
    return _about_cap(balance, title, "", str(percent), percent=percent)


def breach(balance: CapBalance) -> Notice:
    """A soft cap has let a call past."""
    title = f"{balance.cap.scope} is passing its {PERIOD_NAMES[balance.cap.period]} cap"
    mode = balance.cap.on_breach
    return _about_cap(
        balance, title, f" Calls go on, as onBreach is {mode}.", "breach", percent=100, onBreach=mode
    )


def blocked(error: BrakeError, payer: Payer, now: int) -> Notice:
    scope, period = error.fields["scope"], error.fields["period"]
    return Notice(
        "blocked",
        f"A call was blocked by the {PERIOD_NAMES[period]} cap on {scope}",
        error.advice.partition(" The user")[0],
        {**error.fields, **_who(payer)},
        f"blocked {scope} {period} {error.fields['cap']} {now // HOUR}",
    )


def loop(subject: Scope, cause: str, payer: Payer, seconds: int) -> Notice:
    name = f"Agent {payer.agent}" if payer.agent else "The caller"
    text = f"{name} {cause}. It is paused for {seconds} seconds."
    return Notice(
        "loop",
        f"Loop detected on {subject}",
        text,
        {"target": subject.text, "retryAfter": seconds, **_who(payer)},
    )


def kill(target: Scope, reason: str, actor: str) -> Notice:
    text = f"Its calls are refused until the kill is lifted. By: {actor}. Reason: {reason or 'none given'}."
    return Notice(
        "kill", f"The kill switch is on for {target}", text, {"target": target.text, "reason": reason}
    )


def _about_cap(balance: CapBalance, title: str, more: str, event: str, **data: Any) -> Notice:
    cap, counter = balance.cap, balance.counter
    return Notice(
        "threshold",
        title,
        f"Spent {usd_cost(counter.spent)} of {usd(balance.limit)}.{more}",
        {"scope": cap.scope.text, "period": cap.period, "cap": micros_down(balance.limit)}
        | {"spent": micros_up(counter.spent), **data},
        f"threshold {cap.scope} {cap.period} {counter.starts} {event}",
    )


def _who(payer: Payer) -> dict[str, str | None]:
    return {"agent": payer.agent or None, "session": payer.session or None, "keyId": payer.key_id or None}

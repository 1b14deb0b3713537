"""Alerts enter the outbox here, in the transaction that causes them. `brake.alerts` sends them."""

from typing import Any

import msgspec
from msgspec import Struct

from brake.core import ids
from brake.core.errors import BrakeError
from brake.core.money import amount_text, cost_text, micros_down, micros_up, usd, usd_cost
from brake.core.scopes import SESSION, Payer, Scope
from brake.core.text import capitalized
from brake.core.windows import HOUR, PERIOD_NAMES
from brake.ledger import names
from brake.ledger.counters import CapBalance
from brake.ledger.store import Tx


class Notice(Struct, frozen=True):
    type: str
    """`threshold`, `blocked`, `loop`, `kill` or `quota`."""
    title: str
    text: str
    data: dict[str, Any]
    once: str = ""
    """Of the notices that share this name, only the first is kept."""
    about: Scope | None = None
    """The title names this by its id, which `post` replaces with the name that people know."""


def post(tx: Tx, notice: Notice, owner: str = "") -> bool:
    """Whether the notice was new. `owner` is the process whose call caused it."""
    alert_id = ids.new_id("alert")
    data = msgspec.json.encode(notice.data).decode()
    title = notice.title
    if notice.about and (name := names.of(tx, notice.about)) != notice.about.text:
        title = title.replace(notice.about.text, name)
        title = capitalized(title) if title.startswith(name) else title
    return bool(
        tx.rows(
            "INSERT INTO alerts (id, once, at, type, title, body, data, owner) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (once) DO NOTHING RETURNING id",
            (alert_id, notice.once or alert_id, tx.now, notice.type, title, notice.text, data, owner),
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
        Scope.of(scope),
    )


def quota_reached(error: BrakeError, payer: Payer) -> Notice:
    provider, window, resets_at = (error.fields[name] for name in ("provider", "window", "resetsAt"))
    return Notice(
        "quota",
        f"A call was blocked by the {window} window of the {provider} subscription",
        f"It is {error.fields['usedPercent']:g}% used. {error.advice}",
        {**error.fields, **_who(payer)},
        f"quota reached {provider} {window} {resets_at[:16]}",
    )


def paused(payer: Payer, refusal: dict[str, Any]) -> Notice:
    """A run waits at a cap or a quota. `refusal` has the fields of the refusal that it met."""
    run = Scope(SESSION, payer.session)
    if "window" in refusal:
        kind, limit = "quota", f"the {refusal['window']} window of the {refusal['provider']} subscription"
        text = "It goes on by itself after the reset."
    else:
        kind, limit = "blocked", f"the {PERIOD_NAMES[refusal['period']]} cap"
        limit = "its budget" if refusal["scope"] == run.text else limit
        spent, needed = cost_text(refusal["spent"]), cost_text(refusal["needed"])
        text = f"Spent {spent} of {amount_text(refusal['cap'])}, and its next call needs up to {needed}."
    standing = (refusal.get(name) for name in ("scope", "period", "window", "cap", "resetsAt"))
    data = {**refusal, **_who(payer), "paused": True}
    return Notice(kind, f"{run} is paused at {limit}", text, data, f"paused {run} {list(standing)}", run)


def loop(subject: Scope, cause: str, payer: Payer, seconds: int) -> Notice:
    name = f"Agent {payer.agent}" if payer.agent else "The caller"
    text = f"{name} {cause}. It is paused for {seconds} seconds."
    return Notice(
        "loop",
        f"Loop detected on {subject}",
        text,
        {"target": subject.text, "retryAfter": seconds, **_who(payer)},
        about=subject,
    )


def kill(target: Scope, reason: str, actor: str) -> Notice:
    text = f"Its calls are refused until the kill is lifted. By: {actor}. Reason: {reason or 'none given'}."
    return Notice(
        "kill",
        f"The kill switch is on for {target}",
        text,
        {"target": target.text, "reason": reason},
        about=target,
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
        cap.scope,
    )


def _who(payer: Payer) -> dict[str, str | None]:
    return {"agent": payer.agent or None, "session": payer.session or None, "keyId": payer.key_id or None}

"""The run or key that an alert is about, as it stands now. The alert and its pages both say this."""

from brake.admin.session_state import SessionState, SessionStop, state_of
from brake.admin.times import instant_of
from brake.alerts.message import Subject, scope_of
from brake.core.money import usd
from brake.core.scopes import Scope
from brake.core.text import command
from brake.core.windows import local_time, rough_duration
from brake.ledger import conversations, keys, names, notices, rules
from brake.ledger.keys import Key
from brake.ledger.queries import outbox, runs
from brake.ledger.queries.outbox import Alert
from brake.ledger.rules import Rules
from brake.ledger.store import Tx


def subject_of(tx: Tx, alert: Alert) -> Subject | None:
    """None if no key had a part in it."""
    key_id = alert.data.get("keyId")
    key = keys.by_id(tx, key_id) if key_id else names.key_of(tx, scope_of(alert))
    if not key:
        return None
    now = rules.current(tx)
    return _run(tx, now, key) if key.session else _key(tx, now, key)


def announce_pause(tx: Tx, key: Key, owner: str) -> None:
    """Posts an alert for a pause at a cap or a quota, and withdraws the refusal's if it is still unsent.

    A loop pause gets none, since the loop's own alert says enough.
    """
    stop = state_of(tx, rules.current(tx), key).stop
    if stop and stop.type in ("budget_exceeded", "quota_reached"):
        notice = notices.paused(key.payer(), _refusal_fields(stop))
        if notices.post(tx, notice, owner):
            outbox.withdraw_refusals(tx, key.session)


def moment(tx: Tx, now: Rules, at: int) -> str:
    """As in `Tue 29 Dec 05:10 CET (3h 2m ago)`."""
    distance = rough_duration(abs(tx.now - at))
    return f"{_clock(now, at)} ({distance} ago)" if at <= tx.now else f"{_clock(now, at)} (in {distance})"


def _clock(now: Rules, at: int) -> str:
    """An alert may be read hours later, so it doesn't say how long ago something was."""
    local = local_time(at, now.policy.zone)
    return f"{local:%a} {local.day} {local:%b %H:%M %Z}"


def _refusal_fields(stop: SessionStop) -> dict[str, object]:
    if stop.type == "quota_reached":
        return {"provider": Scope.of(stop.scope).name, "window": stop.period, "resetsAt": stop.resets_at}
    amounts = {"cap": stop.cap_micros, "spent": stop.spent_micros, "needed": stop.needed_micros}
    return {"scope": stop.scope, "period": stop.period, **amounts, "resetsAt": stop.resets_at}


def _key(tx: Tx, now: Rules, key: Key) -> Subject:
    facts = _known({"Key": key.name, "Agent": key.agent, "User": key.user_name})
    if now.dead_key(tx, key.payer()):
        return Subject(key, facts, "ended", f"The key has {'been revoked' if key.revoked else 'expired'}.")
    if kill := next((scope for scope in key.payer().scopes() if scope in now.kills), None):
        return Subject(key, facts, "stopped", f"The kill switch is on for {names.of(tx, kill)}.")
    return Subject(key, facts)


def _run(tx: Tx, now: Rules, key: Key) -> Subject:
    state, run = state_of(tx, now, key), runs.find(tx, key.session)
    minter = now.key(tx, key.parent_id) if key.parent_id else None
    facts = _known(
        {
            "Program": state.program,
            "Agent": key.agent,
            "Project": key.project,
            "Key": minter.name if minter and not minter.session else "",
            "Started": _clock(now, key.created_at),
            "Session": key.session,
        }
    )
    carry_on = _carry_on(tx, now, key, state)
    if state.state != "ended":
        return Subject(key, facts, state.state, _live(tx, now, key, state), carry_on)
    ended_at = key.expires_at if state.expired else run and run.ended_at
    when = f" on {_clock(now, ended_at)}" if ended_at else ""
    why = ", when its --ttl ran out" if state.expired else ""
    sentence = f"The run ended{when}{why}, and no raise or reset brings it back."
    again = "" if carry_on else " Start its command again in a new session."
    return Subject(key, facts, "ended", sentence + again, carry_on)


def _live(tx: Tx, now: Rules, key: Key, state: SessionState) -> str:
    if (stop := state.stop) is None:
        return "The run is about to go on." if state.state == "paused" else "The run is not stopped."
    scope, waits_for = Scope.of(stop.scope), stop.waits_for
    if names.key_of(tx, scope):
        own = scope in (key.scope, key.session_scope)
        waits_for = waits_for.replace(scope.label, "this run" if own else names.of(tx, scope))
    resets = f" It resets on {_clock(now, instant_of(stop.resets_at))}." if stop.resets_at else ""
    return f"The run is {state.state}, and waits for {waits_for}.{resets}"


def _carry_on(tx: Tx, now: Rules, key: Key, state: SessionState) -> str:
    """Nothing for a command that is not a coding agent, as its arguments are never stored."""
    from brake.agents.registry import carry_on

    held = (carry_on(each.client, each.latest) for each in conversations.of_session(tx, key.session))
    if not (words := next(filter(None, held), None) or carry_on(state.program, "")):
        return ""
    budget = next((cap.amount for cap in now.caps(tx, key.session_scope) if cap.period == "total"), 0)
    flags = ("--budget", usd(budget).removeprefix("$")) if budget else ()
    return command("session", *flags, "--", *words)


def _known(facts: dict[str, str]) -> dict[str, str]:
    return {label: value for label, value in facts.items() if value}

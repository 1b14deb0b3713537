"""The one rule for a session's state, as of now.

- It has ended once its key is revoked or has expired. The key of a process that died is revoked for it.
- A kill or a loop pause stops it until it is lifted or runs out, whether or not a call has met it.
- A kill that covers only some of its calls, as a model's does, stops it as a cap would.
- A cap or a quota stops it from a refusal until it is raised or resets, or a later call goes through.
- It is paused while its own `brake session` says that it has suspended the command.
- A session that a client only names has no key. It has ended once it has made no call for a while.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from brake.admin.operation import Output, Role
from brake.admin.times import optional_time
from brake.core.money import amount_text, micros_down, micros_up
from brake.core.scopes import SESSION, Scope, unpack
from brake.core.text import printable
from brake.core.windows import SECOND, SLOT, iso
from brake.ledger import histories, loops, messages, quotas
from brake.ledger.counters import Counters
from brake.ledger.histories import Cause, LastStop
from brake.ledger.keys import Key
from brake.ledger.queries.runs import Activity, Run
from brake.ledger.rules import Rules
from brake.ledger.store import Tx

State = Literal["running", "paused", "stopped", "ended"]


class SessionStop(Output):
    """What stops a session now."""

    type: str
    """The refusal: `budget_exceeded`, `killed`, `loop_detected` or `quota_reached`."""
    scope: str
    """What is capped, killed or paused. For a quota, its provider's scope."""
    waits_for: str
    """For people, to follow "waits for"."""
    command: str | None = None
    """The one that lets the session go on. None can for a quota."""
    resets_at: str | None = None
    period: str | None = None
    """The cap's period, or the quota's window."""
    cap_micros: int | None = None
    spent_micros: int | None = None
    needed_micros: int | None = None
    """By the call that was refused."""
    may_raise: bool = False
    """It is a cap, and whoever asked is allowed to raise it."""

    @property
    def advice(self) -> str:
        verb = {"budget_exceeded": "Raise", "killed": "Lift"}.get(self.type, "Reset")
        return f"{verb} it with: {self.command}" if self.command else ""


class SessionState(Output):
    session_id: str
    key_id: str
    agent_id: str
    program: str
    project: str
    state: State
    refused: int
    """How many calls, in all."""
    paused_seconds: int
    """In all, so far."""
    waited_seconds: int
    stop: SessionStop | None = None
    """None for a session that has ended, and for a paused one that is about to go on."""
    expired: bool = False
    """It ended because its time ran out."""
    stopped_by: LastStop | None = None
    """Once it has ended: its last refusal, unless that was raised, reset or lifted and it then went on."""

    @property
    def label(self) -> str:
        """For people, as in `sess:ID (claude in shop)`."""
        where = f" in {self.project}" if self.project else ""
        return f"{Scope(SESSION, self.session_id)} ({printable((self.program or self.agent_id) + where)})"


def state_of(tx: Tx, rules: Rules, key: Key, role: Role = "admin") -> SessionState:
    """`key` is a session's, and `role` is that of whoever asks."""
    return states_of(tx, rules, [key], role)[0]


def states_of(tx: Tx, rules: Rules, keys: Sequence[Key], role: Role = "admin") -> list[SessionState]:
    """One query serves them all. A session costs more only if it has had a refusal, or a key minted it."""
    by_name = histories.of_keys(tx, [key.id for key in keys])
    return [_state(tx, rules, key, by_name[key.id], role) for key in keys]


def active_since(now: int) -> int:
    """A session with no key is live if it has made a call in this quarter hour or the one before."""
    return now - now % SLOT - SLOT


def states_of_named(
    tx: Tx, rules: Rules, named: Sequence[tuple[Run, Activity]], role: Role = "admin"
) -> list[SessionState]:
    """Each is judged as if it had a key, which is revoked once it is idle or its caller's key is dead."""
    by_name = histories.of_named(tx, [run.session for run, _ in named])
    states = []
    for run, activity in named:
        key = Key(run.key_id, "", "", run.started_at, "", run.agent, run.session, client=activity.client)
        key = replace(key, project=run.project, user_name=run.user_name)
        is_idle = not activity.calling and activity.last_call_at < active_since(tx.now)
        if is_idle or rules.dead_key(tx, key.payer()):
            key = replace(key, revoked=1)
        states.append(_state(tx, rules, key, by_name[run.session], role))
    return states


def sharing_a_stop(keys: Sequence[Key], states: Sequence[SessionState]) -> set[str]:
    """The child sessions among these that are stopped by the same thing as a session around them."""
    stopped_at = {Scope(SESSION, each.session_id): each.stop.scope for each in states if each.stop}
    return {
        key.session
        for key, each in zip(keys, states, strict=True)
        if each.stop and each.stop.scope in map(stopped_at.get, unpack(key.inherited))
    }


def _state(tx: Tx, rules: Rules, key: Key, history: histories.History, role: Role) -> SessionState:
    pause = max(0, min(history.ended_at or tx.now, key.expires_at) - history.paused_at)
    paused_ms = history.paused_ms + (pause if history.paused_at else 0)
    names = (key.session, key.id, key.agent, history.program, key.project)
    found = SessionState(*names, "running", history.refused, _seconds(paused_ms), _seconds(history.waited_ms))
    if key.revoked or key.expires_at <= tx.now or (key.parent_id and rules.dead_key(tx, key.payer())):
        found.state = "ended"
        found.expired = key.expires_at <= (history.ended_at or tx.now)
        if (last := history.last) and not _went_on(tx, rules, key, history):
            advice = messages.once_ended(last.advice, key.session, key.id)
            found.stopped_by = LastStop(last.type, last.message, advice)
    elif stop := next(_stops(tx, rules, key, history.causes), None):
        stop.may_raise = role == "admin" and stop.type == "budget_exceeded"
        found.state, found.stop = "paused" if history.paused_at else "stopped", stop
    elif history.paused_at:
        found.state = "paused"
    return found


def _stops(tx: Tx, rules: Rules, key: Key, causes: list[Cause]) -> Iterator[SessionStop]:
    """Kills and loop pauses, then the latest refusals. Those that cover only some calls come last."""
    whole = key.payer().scopes()
    for scope in reversed(whole):
        if scope in rules.kills:
            yield _kill(scope)
    if loop := _loop(tx, rules, key):
        yield loop
    for cause in sorted(causes, key=lambda each: Scope.of(each.scope) not in whole):
        if (stop := _standing(tx, rules, key, cause)) and not histories.called_since(
            tx, key.session, cause.at
        ):
            yield stop


def _went_on(tx: Tx, rules: Rules, key: Key, history: histories.History) -> bool:
    """A small call that fits under the cap that refused a large one does not make up for it."""
    if not (history.last and history.causes and history.causes[0].type == history.last.type):
        return False
    cause = history.causes[0]
    if not histories.called_since(tx, key.session, cause.at):
        return False
    # No call gets past a loop pause or a kill of the whole session, so one that stands now is a new one.
    barred_all = cause.type != "budget_exceeded" and Scope.of(cause.scope) in key.payer().scopes()
    return barred_all or not _standing(tx, rules, key, cause)


def _standing(tx: Tx, rules: Rules, key: Key, cause: Cause) -> SessionStop | None:
    scope = Scope.of(cause.scope)
    if scope in rules.kills:  # Also if it was the scope's cap that refused: no raise would help now.
        return _kill(scope)
    if cause.type == "budget_exceeded":
        return _cap(tx, rules, key, scope, cause)
    if cause.type == "quota_reached":
        return _quota(tx, key, scope, cause)
    return None


def _kill(target: Scope) -> SessionStop:
    waits_for = f"the kill of {target.label} to be lifted"
    return SessionStop("killed", target.text, waits_for, messages.resume_command(target.text))


def _loop(tx: Tx, rules: Rules, key: Key) -> SessionStop | None:
    parent = rules.paused_parent(tx, key.payer())
    paused = parent or loops.subject(key.payer()) or key.scope
    if (ends := rules.circuits.get(paused, 0)) <= tx.now:
        return None
    reset = messages.resume_command((parent or key.session_scope).text)
    return SessionStop("loop_detected", paused.text, "the end of its loop pause", reset, iso(ends))


def _cap(tx: Tx, rules: Rules, key: Key, scope: Scope, cause: Cause) -> SessionStop | None:
    for balance in Counters(tx, rules, [scope], tx.now).balances((scope,)):
        cap, counter, limit = balance.cap, balance.counter, micros_down(balance.limit)
        resets_at = optional_time(counter.ends)
        same_window = (cap.period, resets_at) == (cause.period, cause.resets_at)
        if same_window and limit <= cause.cap_micros and cap.on_breach != "warn":
            shortfall = cause.needed + counter.spent - balance.limit
            which = f"the {amount_text(limit)} {cap.period} cap on {scope.label}"
            if scope == key.session_scope and cap.period == "total":
                which = f"its {amount_text(limit)} budget"
            return SessionStop(
                cause.type,
                scope.text,
                f"a raise {'or the reset ' if resets_at else ''}of {which}",
                messages.raise_command(scope.text, cap.period, shortfall, balance.limit),
                resets_at,
                cap.period,
                limit,
                micros_up(counter.spent),
                micros_up(cause.needed),
            )
    return None


def _quota(tx: Tx, key: Key, provider: Scope, cause: Cause) -> SessionStop | None:
    """A provider may also reset a window early, which another session's reply then shows."""
    windows = [each for each in quotas.current(tx) if each.provider == provider.name]
    has_room = all(each.reading.used_basis_points < (key.quota_percent or 100) * 100 for each in windows)
    seen_since = any(each.seen_at > cause.at for each in windows)
    if (cause.resets_at or "") <= iso(tx.now) or (has_room and seen_since):
        return None
    waits_for = f"the reset of {provider.name}'s {cause.period} quota"
    return SessionStop(cause.type, provider.text, waits_for, None, cause.resets_at, cause.period)


def _seconds(milliseconds: int) -> int:
    return (milliseconds + SECOND // 2) // SECOND

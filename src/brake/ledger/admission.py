"""Admits a queue of calls, in order, inside one transaction."""

import collections
from collections.abc import Sequence

from msgspec import Struct

from brake.core.charges import Demand
from brake.core.errors import BrakeError
from brake.core.scopes import ORG, Payer
from brake.core.windows import SECOND
from brake.ledger import loops, messages, notices
from brake.ledger.counters import CapBalance, Counters, headroom
from brake.ledger.decision import Balance, Count, Go, Refuse, Wait, decide
from brake.ledger.loops import Repeats, Streak
from brake.ledger.notices import Notice
from brake.ledger.rules import Rules
from brake.ledger.store import Tx, marks

LAST_STEP = 2
LAST_STEP_PERCENT = 95


class HoldRequest(Struct, gc=False):
    id: str
    payer: Payer
    model: str
    demand: Demand
    policy_revision: int
    """The policy that it was priced under."""
    fingerprint: int = 1
    streak: Streak | None = None
    free: bool = False
    """Needs a good key and no kill, but no money."""
    greedy: bool = False
    step: int = LAST_STEP
    """How far down its ladder the call has been offered. A call on no ladder has nowhere left to go."""
    cheapest: bool = False
    """The model is the last on its ladder."""


class Grant(Struct, frozen=True, gc=False):
    limit: int
    hold: int
    remaining: int | None
    warning: str = ""


class Queued(Struct, frozen=True, gc=False):
    scope: str


class StepDown(Struct, frozen=True, gc=False):
    step: int


class Reprice(Struct, frozen=True, gc=False):
    """The policy has changed since the call was priced."""


Verdict = Grant | Queued | Count | StepDown | Reprice | BrakeError


class Admission:
    def __init__(
        self, tx: Tx, rules: Rules, counters: Counters, owner: str, asks: Sequence[HoldRequest]
    ) -> None:
        self._tx = tx
        self._rules = rules
        self._counters = counters
        self._owner = owner
        self._asks = asks
        self._repeats = Repeats(tx, rules.policy.org.loop, [(ask.payer, ask.fingerprint) for ask in asks])
        self._holds: list[tuple[object, ...]] = []
        self._tripped: dict[str, int] = {}
        self._queues: set[str] = set()  # The scopes on which an earlier call is waiting.
        self.notices: list[Notice] = []

    def run(self, scopes: dict[Payer, list[str]]) -> list[Verdict]:
        # For each scope, the calls here that are neither admitted nor refused yet.
        pending = collections.Counter([scope for ask in self._asks for scope in scopes[ask.payer]])
        verdicts: list[Verdict] = []
        for ask in self._asks:
            own = scopes[ask.payer]
            verdict = self._bar(ask, own) or self._admit(ask, own, pending)
            if type(verdict) is Queued:
                self._queues.add(verdict.scope)
            else:
                for scope in own:
                    pending[scope] -= 1
            verdicts.append(verdict)
        if self._holds:
            self._tx.many(f"INSERT INTO holds VALUES ({marks(11)})", self._holds)
        self._repeats.write()
        return verdicts

    def _bar(self, ask: HoldRequest, scopes: list[str]) -> Verdict | None:
        """Everything that stops a call before money is looked at."""
        rules, now = self._rules, self._tx.now
        if refusal := rules.bar(self._tx, ask.payer, scopes):
            return refusal
        if ask.policy_revision != rules.policy.revision:
            return Reprice()
        if ask.free:
            return Grant(0, 0, headroom(self._counters.balances(scopes)))
        if rules.circuits or self._tripped:
            subject = loops.subject(ask.payer)
            ends = self._tripped.get(subject) or rules.circuits.get(subject, 0)
            if ends > now:
                return messages.loop_detected(subject, ends - now)
        return None

    def _admit(self, ask: HoldRequest, scopes: list[str], pending: dict[str, int]) -> Verdict:
        standings = self._counters.balances(scopes)
        if ask.step < LAST_STEP and (step := self._step(standings)) > ask.step:
            return StepDown(step)
        blocking: list[CapBalance] = []
        soft: list[CapBalance] = []
        balances = []
        for standing in standings:
            mode, counter = standing.cap.on_breach, standing.counter
            if mode == "warn" or (mode == "downgrade" and ask.cheapest):
                soft.append(standing)
                continue
            others = counter.calls + pending[counter.scope] - 1
            blocking.append(standing)
            balances.append(Balance(standing.limit - counter.spent, counter.held, others, counter.open_calls))
        decision = decide(ask.demand, balances, ask.greedy)
        if isinstance(decision, Go):
            if self._queues and decision.hold:
                for standing in blocking:
                    if standing.cap.scope in self._queues:
                        return Queued(standing.cap.scope)
            return self._grant(ask, scopes, decision, standings, soft)
        if isinstance(decision, Wait):
            return Queued(blocking[decision.cap].cap.scope)
        if isinstance(decision, Refuse):
            return self._refuse(ask, blocking[decision.cap], decision.needed)
        return decision

    def _step(self, standings: list[CapBalance]) -> int:
        """How far down the ladder calls go now. A window never steps back up."""
        downgrade = self._rules.policy.downgrade
        step = 0
        for standing in standings:
            cap, counter = standing.cap, standing.counter
            if downgrade.enabled and cap.scope == ORG and cap.period == "day":
                percents = (downgrade.threshold, max(downgrade.threshold, LAST_STEP_PERCENT))
                passed = sum(counter.spent * 100 >= standing.limit * percent for percent in percents)
                counter.step = max(counter.step, passed)
            elif cap.on_breach != "downgrade":
                continue
            step = max(step, counter.step)
        return step

    def _refuse(self, ask: HoldRequest, standing: CapBalance, needed: int) -> Verdict:
        cap, counter = standing.cap, standing.counter
        if cap.on_breach == "downgrade" and ask.step < LAST_STEP:
            counter.step = LAST_STEP
            return StepDown(LAST_STEP)
        return messages.budget_exceeded(
            cap.scope, cap.period, standing.limit, counter.spent, needed, counter.ends
        )

    def _grant(
        self, ask: HoldRequest, scopes: list[str], go: Go, standings: list[CapBalance], soft: list[CapBalance]
    ) -> Verdict:
        payer, now = ask.payer, self._tx.now
        if cause := self._repeats.count(payer, ask.fingerprint, ask.streak):
            return self._trip(payer, cause)
        warning = ""
        for standing in soft:
            if standing.counter.spent + ask.demand.prompt > standing.limit:
                warning = f"over the {standing.cap.period} cap on {standing.cap.scope}"
                self.notices.append(notices.breach(standing))
        open_ended = int(ask.demand.open_ended)
        self._counters.add(scopes, now, 0, go.hold, 1, open_ended)
        names = (payer.provider, payer.agent, payer.session, payer.key_id, payer.parent_id)
        self._holds.append((ask.id, now, go.hold, open_ended, ask.model, *names, self._owner))
        return Grant(go.limit, go.hold, headroom(standings), warning)

    def _trip(self, payer: Payer, cause: str) -> BrakeError:
        subject = loops.subject(payer)
        seconds = self._rules.policy.org.loop.cooldown_sec or 0
        self._tripped[subject] = self._tx.now + seconds * SECOND
        self._repeats.trip(subject, self._tripped[subject], cause)
        self.notices.append(notices.loop(subject, cause, payer, seconds))
        return messages.loop_detected(subject, seconds * SECOND)

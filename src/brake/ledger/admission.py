"""Admits a queue of calls, in order, inside one transaction."""

import collections
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from msgspec import Struct
from msgspec.structs import astuple

from brake.core.charges import MOST_COST, Demand
from brake.core.errors import BrakeError
from brake.core.scopes import ALL_TRAFFIC, Payer, Scope, Scopes, pack
from brake.core.windows import SECOND
from brake.ledger import bounds, loops, messages, notices, quota_rule, sql, totals
from brake.ledger.counters import CapBalance, Counters, headroom
from brake.ledger.decision import Balance, Count, Go, Reduce, Refuse, Wait, decide
from brake.ledger.loops import Repeats, Streak
from brake.ledger.notices import Notice
from brake.ledger.quota_rule import QuotaRule
from brake.ledger.rules import Rules
from brake.ledger.store import Tx

LAST_STEP = 2
LAST_STEP_PERCENT = 95

_HOLD = ("id", "at", "amount", "open_ended", "model", "conversation", "subagent", "owner")
_INSERT_HOLD = sql.insert("holds", (*_HOLD, "scopes", *totals.PAYER))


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
    conversation: int = 0
    """A digest, for the run's receipt."""
    subagent: str = ""
    """Empty for an agent's main thread."""
    subscriber: int | None = None
    """The account, if the call is on a subscription's login."""
    patience: float | None = None
    """The seconds that it may wait for held money, if fewer than usual."""
    granted_at: int = 0
    """Set by admission."""

    def bound(self) -> None:
        """Brings what came from the caller within what the ledger stores."""
        self.payer = bounds.payer(self.payer)
        self.model = bounds.text(self.model, bounds.MODEL_BYTES)
        self.subagent = self.subagent and bounds.text(self.subagent)
        self.fingerprint = bounds.digest(self.fingerprint)
        self.conversation = self.conversation and bounds.digest(self.conversation)
        if self.streak:
            self.streak = self.streak.bounded()


class Grant(Struct, frozen=True, gc=False):
    limit: int
    hold: int
    remaining: int | None
    warning: str = ""
    quota: QuotaRule | None = None


class Queued(Struct, frozen=True, gc=False):
    scope: Scope


class StepDown(Struct, frozen=True, gc=False):
    step: int


class Reprice(Struct, frozen=True, gc=False):
    """The policy has changed since the call was priced."""


Verdict = Grant | Queued | Count | Reduce | StepDown | Reprice | BrakeError


class Admission:
    def __init__(
        self,
        tx: Tx,
        rules: Rules,
        counters: Counters,
        repeats: Repeats,
        owner: str,
        requests: Sequence[HoldRequest],
    ) -> None:
        self._tx = tx
        self._rules = rules
        self._counters = counters
        self._owner = owner
        self._requests = requests
        self._repeats = repeats
        self._holds: list[tuple[object, ...]] = []
        self._tripped: dict[Scope, tuple[int, str]] = {}  # When each pause ends, and why.
        self._queues: set[Scope] = set()  # The scopes on which an earlier call is waiting.
        self.notices: list[Notice] = []

    def run(self) -> list[Verdict]:
        scopes = [self._rules.scopes(request.payer, request.model) for request in self._requests]
        # For each scope, the calls here that are neither admitted nor refused yet.
        pending = dict(collections.Counter(chain.from_iterable(scopes)))
        verdicts: list[Verdict] = []
        for request, own in zip(self._requests, scopes, strict=True):
            verdict = self._bar(request, own) or self._admit(request, own, pending)
            if isinstance(verdict, BrakeError):
                self._explain_routing(verdict, request.model)
            if type(verdict) is Queued:
                self._queues.add(verdict.scope)
            else:
                for scope in own:
                    pending[scope] -= 1
            verdicts.append(verdict)
        if self._holds:
            self._tx.many(_INSERT_HOLD, self._holds)
        self._repeats.write()
        return verdicts

    def _bar(self, request: HoldRequest, scopes: Scopes) -> Verdict | None:
        """Everything that stops a call before money is looked at."""
        rules, now = self._rules, self._tx.now
        if refusal := rules.bar(self._tx, request.payer, scopes):
            return refusal
        if request.policy_revision != rules.policy.revision:
            return Reprice()
        if request.free:
            return Grant(0, 0, headroom(self._counters.balances(scopes)))
        if (rules.circuits or self._tripped) and (subject := loops.subject(request.payer)):
            subject = rules.paused_parent(self._tx, request.payer) or subject
            known = (rules.circuits.get(subject, 0), rules.loop_causes.get(subject, ""))
            ends, cause = self._tripped.get(subject, known)
            if ends > now:
                return self._loop_refusal(subject, request.payer, cause, ends - now)
        if request.subscriber is not None and (quota := self._quota(request)):
            return quota_rule.refusal(self._tx, quota, request.payer.provider, request.subscriber)
        return None

    def _explain_routing(self, refusal: BrakeError, model: str) -> None:
        scope = refusal.fields.get("scope") or refusal.fields.get("target") or ""
        if answered := self._rules.policy.routed.get(scope, {}).get(model):
            refusal.advice = f"Calls to {model} have been answered by {answered}. {refusal.advice}"

    def _quota(self, request: HoldRequest) -> QuotaRule | None:
        return None if request.subscriber is None else quota_rule.of(self._tx, self._rules, request.payer)

    def _admit(self, request: HoldRequest, scopes: Scopes, pending: dict[Scope, int]) -> Verdict:
        balances = self._counters.balances(scopes)
        if request.step < LAST_STEP and (step := self._step(balances)) > request.step:
            return StepDown(step)
        blocking: list[CapBalance] = []
        soft: list[CapBalance] = []
        money = []
        for balance in balances:
            mode, counter = balance.cap.on_breach, balance.counter
            if mode == "warn" or (mode == "downgrade" and request.cheapest):
                soft.append(balance)
                continue
            others = counter.calls + pending[balance.cap.scope] - 1
            blocking.append(balance)
            money.append(Balance(balance.limit - counter.spent, counter.held, others, counter.open_calls))
        decision = decide(request.demand, money, request.greedy)
        if isinstance(decision, Go):
            if self._queues and decision.hold:
                for balance in blocking:
                    if balance.cap.scope in self._queues:
                        return Queued(balance.cap.scope)
            return self._grant(request, scopes, decision, balances, soft)
        if isinstance(decision, Wait):
            return Queued(blocking[decision.cap].cap.scope)
        if isinstance(decision, Refuse):
            return self._refuse(request, blocking[decision.cap], decision.needed)
        return decision

    def _step(self, balances: list[CapBalance]) -> int:
        """How far down the ladder calls go now. A window never steps back up."""
        downgrade = self._rules.policy.downgrade
        step = 0
        for balance in balances:
            cap, counter = balance.cap, balance.counter
            if downgrade.enabled and cap.scope == ALL_TRAFFIC and cap.period == "day":
                percents = (downgrade.threshold, max(downgrade.threshold, LAST_STEP_PERCENT))
                passed = sum(counter.spent * 100 >= balance.limit * percent for percent in percents)
                counter.step = max(counter.step, passed)
            elif cap.on_breach != "downgrade":
                continue
            step = max(step, counter.step)
        return step

    def _refuse(self, request: HoldRequest, balance: CapBalance, needed: int) -> Verdict:
        cap, counter = balance.cap, balance.counter
        if cap.on_breach == "downgrade" and request.step < LAST_STEP:
            counter.step = LAST_STEP
            return StepDown(LAST_STEP)
        return messages.budget_exceeded(
            cap.scope, cap.period, balance.limit, counter.spent, needed, counter.ends
        )

    def _grant(
        self, request: HoldRequest, scopes: Scopes, go: Go, balances: list[CapBalance], soft: list[CapBalance]
    ) -> Verdict:
        payer, now = request.payer, self._tx.now
        if not 0 <= go.hold <= MOST_COST:
            return messages.too_dear(MOST_COST)
        rule = self._rules.loop_rule(self._tx, payer)
        cause = self._repeats.count(rule, payer, request.fingerprint, request.streak)
        if cause and (subject := loops.subject(payer)):
            return self._trip(subject, payer, cause, rule.cooldown_sec or 0)
        warning = ""
        for balance in soft:
            if balance.counter.spent + request.demand.prompt > balance.limit:
                warning = f"over the {balance.cap.period} cap on {balance.cap.scope}"
                self.notices.append(notices.breach(balance))
        open_ended = int(request.demand.open_ended)
        self._counters.add(scopes, now, 0, go.hold, 1, open_ended)
        call = (request.id, now, go.hold, open_ended, request.model, request.conversation, request.subagent)
        stored = _stored_payer(payer, self._rules.routed_into(request.model))
        request.granted_at = now
        self._holds.append((*call, self._owner, *stored))
        return Grant(go.limit, go.hold, headroom(balances), warning, self._quota(request))

    def _trip(self, subject: Scope, payer: Payer, cause: str, seconds: int) -> BrakeError:
        self._tripped[subject] = (self._tx.now + seconds * SECOND, cause)
        self._repeats.trip(subject, *self._tripped[subject])
        self.notices.append(notices.loop(subject, cause, payer, seconds))
        return self._loop_refusal(subject, payer, cause, seconds * SECOND)

    def _loop_refusal(self, subject: Scope, payer: Payer, cause: str, pause: int) -> BrakeError:
        tx, rules = self._tx, self._rules
        remedy = loops.remedy(cause, rules.loop_rule(tx, payer), rules.session_keys(tx, payer))
        return messages.loop_detected(subject, pause, f"It {cause}. If that is meant, {remedy}.")


@lru_cache(maxsize=4096)
def _stored_payer(payer: Payer, routed_into: Scopes) -> tuple[str, ...]:
    return (pack((*routed_into, *payer.scopes())), *astuple(payer))

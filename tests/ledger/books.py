"""Drives the ledger's transactions directly, as a proxy's writer does, on either store."""

import itertools
from pathlib import Path

from brake.admin import caps, kills, status
from brake.admin.operation import Actor, Context
from brake.core.charges import Charge, Demand
from brake.core.scopes import Payer
from brake.ledger import batch, keys, policy, rules, runs, upkeep, verification
from brake.ledger.admission import HoldRequest
from brake.ledger.owners import OwnerInfo
from brake.ledger.settlement import Settlement
from brake.policy.settings.model import Settings

MICRO = 1_000
ANYONE = Payer("anthropic")
_numbers = itertools.count()


def fixed(micros):
    """A call whose worst case is known, like a search."""
    return Demand(micros * MICRO)


class Books:
    """Money is in micro-dollars here."""

    def __init__(self, store, owner="proc_test"):
        self.store = store
        self.owner = owner
        self.context = Context(store, Actor("test", "admin"), Path("unused"), Settings(), {})
        self.notices = []
        self._rules = None
        policy.ensure_org(store)
        store.keep_alive(owner)
        with store.write() as tx:
            upkeep.register(tx, owner, OwnerInfo())

    def apply(self, records=(), asks=()):
        with self.store.write() as tx:
            self._rules = rules.current(tx, self._rules)
            for ask in asks:
                ask.policy_revision = self._rules.policy.revision
            outcome = batch.apply(tx, self._rules, self.owner, list(records), list(asks))
        self.notices += outcome.notices
        return outcome

    def ask(self, demand, payer=ANYONE, **fields):
        number = next(_numbers)
        demand = fixed(demand) if isinstance(demand, int) else demand
        fields = {"model": "model", "fingerprint": number + 1} | fields
        return HoldRequest(f"call{number:09}", payer, demand=demand, policy_revision=0, **fields)

    def admit(self, demand, payer=ANYONE, **fields):
        """The call's id and its verdict."""
        ask = self.ask(demand, payer, **fields)
        return ask.id, self.apply(asks=[ask]).verdicts[0]

    def settle(self, call_id, micros, ending="complete", **fields):
        charge = None if micros is None else Charge(micros * MICRO)
        self.apply([Settlement(call_id, ending, charge, **fields)])

    def spend(self, micros, payer=ANYONE, **fields):
        """Admits and settles a call, and returns "ok" or the type of its refusal."""
        call_id, verdict = self.admit(micros, payer, **fields)
        if isinstance(verdict, Exception):
            return verdict.kind
        self.settle(call_id, micros)
        return "ok"

    def crash(self):
        with self.store.write() as tx:
            upkeep.retire(tx, self.owner)

    def cap(self, scope, **periods):
        amounts = {period: None if value is None else caps.Amount(value) for period, value in periods.items()}
        caps.set_caps(self.context, caps.CapChange(scope, **amounts))

    def session(self, name, parent=None, tags=None, **fields):
        """The key of a new session, which is a child if `parent` is another session's key."""
        with self.store.write() as tx:
            inherited = parent.bequest() if parent else ""
            key, _ = keys.create(tx, name, session=name, inherited=inherited, **fields)
            runs.start(tx, key, parent.session if parent else "", "claude", tags or {})
        return key

    def problems(self):
        with self.store.read() as tx:
            return list(verification.problems(tx))

    def top_up(self, scope, micros, period=None):
        return caps.raise_caps(self.context, caps.TopUp(scope, micros, period))

    def kill(self, target):
        kills.kill(self.context, kills.Target(target))

    def resume(self, target):
        kills.resume(self.context, kills.Target(target))

    def balance(self, scope, period):
        found = status.status(self.context, status.StatusQuery([scope])).scopes
        return next(each for each in found if each.period == period)

    def rows(self, sql):
        with self.store.read() as tx:
            return tx.rows(sql)

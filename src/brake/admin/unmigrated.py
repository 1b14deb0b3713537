"""Commands on a ledger whose upgrade an older Brake blocks: only the kill switch works."""

from contextlib import closing
from typing import cast

from brake.admin.kills import KillResult, Resumed, Target
from brake.admin.operation import Actor, In, Operation, Out, not_found
from brake.core.scopes import KEY, Scope
from brake.core.text import printable
from brake.ledger import format_1
from brake.ledger.store import Tx
from brake.ledger.stores.opening import open_store
from brake.ledger.upgrade import UpgradeBlocked


class Unmigrated:
    def __init__(self, blocked: UpgradeBlocked, actor: Actor) -> None:
        self._blocked = blocked
        self._actor = actor

    def call(self, operation: Operation[In, Out], value: In) -> Out:
        act = {"/v1/kill": self._kill, "/v1/unkill": self._resume}.get(operation.path)
        if act is None or not isinstance(value, Target):
            raise self._blocked
        scope = Scope.parse(value.target, "target")
        with closing(open_store(migrate=False)) as store:
            if store.format != 1 or not format_1.has_kind(value.target):
                raise self._blocked
            with store.write() as tx:
                if scope.kind == KEY and not format_1.has_seen(tx, value.target):
                    raise not_found("key", scope.name)
                return cast(Out, act(tx, value))

    def _kill(self, tx: Tx, asked: Target) -> KillResult:
        format_1.kill(tx, asked.target, printable(asked.reason or ""), self._actor.name)
        unseen = f"No call has come under {asked.target} yet. Check its spelling."
        return KillResult(format_1.killed(tx), [] if format_1.has_seen(tx, asked.target) else [unseen])

    def _resume(self, tx: Tx, asked: Target) -> Resumed:
        lifted = format_1.resume(tx, asked.target, self._actor.name)
        return Resumed(format_1.killed(tx), lifted)

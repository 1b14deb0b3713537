"""The record of who changed what."""

import msgspec

from brake.core import ids
from brake.ledger.store import Tx


def record(tx: Tx, actor: str, action: str, target: str, detail: object = None) -> None:
    row = (ids.new_call_id(), tx.now, actor, action, target, msgspec.json.encode(detail).decode())
    tx.run("INSERT INTO audit (id, at, actor, action, target, detail) VALUES (?, ?, ?, ?, ?, ?)", row)

"""Owners: the processes that make holds."""

from collections.abc import Collection

import msgspec
from msgspec import Struct

from brake.ledger.store import Query, Tx

QUERY: Query = ("SELECT id, info FROM owners", ())


class OwnerInfo(Struct, frozen=True):
    api_url: str = ""
    """Where a standing server's admin API listens. Empty for a session."""
    daily_override: int | None = None
    """While this process runs, it is every process's daily cap, in place of the settings'."""
    terms: dict[str, str] = {}
    """On a shared ledger: what decides this node's holds and is not in the ledger."""
    session_url: str = ""
    """Where an embedded session listens."""
    temporary: bool = False
    """A server that `brake dashboard` runs only while someone looks."""


def owners(tx: Tx) -> dict[str, OwnerInfo]:
    rows = tx.rows(*QUERY)
    return {owner: msgspec.json.decode(info, type=OwnerInfo) for owner, info in rows}


def update(tx: Tx, owner: str, info: OwnerInfo) -> None:
    tx.run("UPDATE owners SET info = ? WHERE id = ?", (msgspec.json.encode(info).decode(), owner))


def disagreements(nodes: Collection[OwnerInfo]) -> list[str]:
    found = []
    for name in sorted({name for node in nodes for name in node.terms}):
        values = sorted({node.terms[name] for node in nodes if name in node.terms})
        if len(values) > 1:
            found.append(f"The nodes of this ledger disagree about `{name}`: {' and '.join(values)}.")
    return found

"""Keeps the nodes of a shared ledger from silently disagreeing.

Caps and the user's prices are in the ledger. A node states the rest of what decides a hold in its row of
`owners`, where every other node and `brake verify` compare it.
"""

from msgspec.structs import replace

from brake.core.errors import BrakeError, invalid_input
from brake.ledger import rules
from brake.ledger.owners import OwnerInfo, disagreements, owners, update
from brake.ledger.store import Store
from brake.policy import vault
from brake.policy.settings.model import Settings
from brake.pricing import PriceBook


def check_joining(store: Store, info: OwnerInfo) -> None:
    """Raises if a standing server would enforce a cap of its own, or could not read the stored keys."""
    if info.daily_override is not None:
        raise invalid_input(
            "A daily cap in the environment (BRAKE_DAILY_CAP_USD or RELAYPLANE_DAILY_CAP_USD) would "
            "lapse whenever this node stopped. Unset it, and cap every node with: brake cap set org --day USD"
        )
    with store.read() as tx:
        stored = vault.credentials(rules.current(tx).policy)
    for credential in stored:
        vault.unseal(credential.sealed)


class TermsCheck:
    def __init__(self, store: Store, owner: str) -> None:
        from importlib.metadata import version  # Slow to import, and a SQLite ledger has no use for it.

        self._store = store
        self._owner = owner
        self._installed = {"version": version("agent-brake"), "price table": PriceBook({}).fingerprint}

    def compare(self, settings: Settings) -> None:
        """States this node's terms, and raises if another node's differ."""
        terms = self._installed | {"unpriced": settings.unpriced, "strict": str(settings.strict).lower()}
        with self._store.read() as tx:
            nodes = owners(tx)
        if (own := nodes.get(self._owner)) and own.terms != terms:
            nodes[self._owner] = replace(own, terms=terms)
            with self._store.write() as tx:
                update(tx, self._owner, nodes[self._owner])
        if found := disagreements(nodes.values()):
            raise BrakeError("conflict", " ".join(found))

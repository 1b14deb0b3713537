"""Teams of keys and sessions. Each has a cap of every kind, and the kinds take turns as the tightest."""

from brake.admin import keys, minting
from brake.core.money import MICRO
from brake.core.scopes import Scope
from brake.ledger.queries import caps as stored_caps
from tests.soak.caps import Cap, Wallet

KINDS = {
    "key": "day",
    "project": "total",
    "user": "week",
    "agent": "week",
    "session": "total",
    "child": "total",
}
YEAR_SECONDS = 365 * 86_400  # Longer than any move of a clock.
_SLACK = 6


def open_team(fleet, store, number, cap_micros):
    """Its wallets: a key, two sessions of one project, and two children of one of those."""
    name, tightest = f"team-{number}", list(KINDS)[number % len(KINDS)]
    caps = []

    def cap(kind, scope):
        caps.append(Cap(kind, scope, KINDS[kind], cap_micros * (1 if kind == tightest else _SLACK)))
        return caps[-1]

    admin, lasting = fleet.client(store), {"ttlSec": YEAR_SECONDS, "project": name}
    key = admin(keys.create_key, name=name, agentId=name, user=name, canMintSessions=True)
    other_key = admin(keys.create_key, name=name, agentId=name, user=name)
    shared = (cap("user", f"user:{name}"), cap("agent", f"agent:{name}"))
    minted = (*shared, cap("key", f"key:{key.id}"), cap("project", f"project:{name}"))
    wallets = [Wallet("key", other_key.token, (*shared, cap("key", f"key:{other_key.id}")))]
    for _ in range(2):
        session = admin(minting.create_session, parentKeyId=key.id, **lasting)
        own = (*minted, cap("session", f"sess:{session.session_id}"))
        wallets.append(Wallet("session", session.token, own))
    as_parent = fleet.client(store, session.token)
    for _ in range(2):
        child = as_parent(minting.create_child, keyId=session.key_id, **lasting)
        wallets.append(Wallet("child", child.token, (*own, cap("child", f"sess:{child.session_id}"))))
    with store.write() as tx:
        for each in caps:
            stored_caps.put(tx, Scope.of(each.scope), each.period, each.micros * MICRO)
    return wallets

"""The ledger's format. Migrations are numbered by position and append-only: never edit a released one.

Times are milliseconds since the epoch, money is nano-dollars, and an absent name is the empty string.
"""

from brake.core.errors import BrakeError
from brake.ledger.store import Tx, scalar

_PAYER = """provider TEXT NOT NULL, agent TEXT NOT NULL, session TEXT NOT NULL,
    key_id TEXT NOT NULL, parent_id TEXT NOT NULL"""
_USAGE = """cost BIGINT NOT NULL, saved BIGINT NOT NULL, input_tokens BIGINT NOT NULL,
    cache_read_tokens BIGINT NOT NULL, cache_write_tokens BIGINT NOT NULL, output_tokens BIGINT NOT NULL"""

# `{keyed}` is what a store adds to keep a table's rows in the order of its primary key.
_VERSION_1 = f"""
CREATE TABLE meta (version BIGINT NOT NULL, revision BIGINT NOT NULL, policy_revision BIGINT NOT NULL);
INSERT INTO meta VALUES (0, 0, 0);

CREATE TABLE documents (name TEXT PRIMARY KEY, body TEXT NOT NULL, edited_at BIGINT NOT NULL);
CREATE TABLE sources (path TEXT, section TEXT, body TEXT NOT NULL, PRIMARY KEY (path, section));

CREATE TABLE caps (scope TEXT, period TEXT, amount BIGINT NOT NULL, PRIMARY KEY (scope, period)){{keyed}};
CREATE TABLE topups (scope TEXT NOT NULL, period TEXT NOT NULL, base BIGINT NOT NULL, at BIGINT NOT NULL,
    amount BIGINT NOT NULL);
CREATE INDEX topups_scope ON topups (scope);
CREATE TABLE kills (target TEXT PRIMARY KEY, reason TEXT NOT NULL, at BIGINT NOT NULL,
    anonymous BIGINT NOT NULL);

CREATE TABLE keys (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, prefix TEXT NOT NULL, name TEXT NOT NULL,
    agent TEXT NOT NULL, session TEXT NOT NULL, parent_id TEXT NOT NULL, can_mint BIGINT NOT NULL,
    strict BIGINT NOT NULL, credentials TEXT NOT NULL, owner TEXT NOT NULL, created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL, revoked BIGINT NOT NULL, refused BIGINT NOT NULL DEFAULT 0, last_stop TEXT);
CREATE INDEX keys_session ON keys (session);
CREATE INDEX keys_live ON keys (revoked, expires_at);
CREATE TABLE tokens (id TEXT PRIMARY KEY, digest TEXT NOT NULL UNIQUE, name TEXT NOT NULL, role TEXT NOT NULL,
    created_at BIGINT NOT NULL, expires_at BIGINT NOT NULL);

CREATE TABLE owners (id TEXT PRIMARY KEY, seen_at BIGINT NOT NULL, info TEXT NOT NULL);
CREATE TABLE holds (id TEXT PRIMARY KEY, at BIGINT NOT NULL, amount BIGINT NOT NULL,
    open_ended BIGINT NOT NULL, model TEXT NOT NULL, {_PAYER}, owner TEXT NOT NULL){{keyed}};
CREATE TABLE counters (scope TEXT, ends BIGINT, period TEXT, starts BIGINT, spent BIGINT NOT NULL,
    held BIGINT NOT NULL, calls BIGINT NOT NULL, open_calls BIGINT NOT NULL, alerted BIGINT NOT NULL,
    step BIGINT NOT NULL, PRIMARY KEY (scope, ends, period, starts)){{keyed}};

CREATE TABLE calls (id TEXT PRIMARY KEY, at BIGINT NOT NULL, hold BIGINT NOT NULL, open_ended BIGINT NOT NULL,
    model TEXT NOT NULL, {_PAYER}, {_USAGE}, ending TEXT NOT NULL, estimated BIGINT NOT NULL,
    cut BIGINT NOT NULL, status BIGINT NOT NULL, duration BIGINT NOT NULL){{keyed}};
CREATE INDEX calls_at ON calls (at);
CREATE INDEX calls_session ON calls (session, at) WHERE session <> '';

CREATE TABLE totals (slot BIGINT, model TEXT, provider TEXT, agent TEXT, requests BIGINT NOT NULL, {_USAGE},
    PRIMARY KEY (slot, model, provider, agent)){{keyed}};
CREATE TABLE payer_totals (slot BIGINT, model TEXT, {_PAYER}, requests BIGINT NOT NULL, {_USAGE},
    PRIMARY KEY (slot, model, provider, agent, session, key_id, parent_id)){{keyed}};
CREATE INDEX payer_totals_session ON payer_totals (session, slot);
CREATE INDEX payer_totals_key ON payer_totals (key_id, slot);
CREATE INDEX payer_totals_parent ON payer_totals (parent_id, slot);

CREATE TABLE repeats (subject TEXT, digest BIGINT, ends BIGINT NOT NULL, seen BIGINT NOT NULL,
    PRIMARY KEY (subject, digest)){{keyed}};
CREATE TABLE streaks (subject TEXT, digest BIGINT, steps BIGINT, at BIGINT NOT NULL,
    PRIMARY KEY (subject, digest, steps)){{keyed}};
CREATE TABLE circuits (subject TEXT PRIMARY KEY, ends BIGINT NOT NULL, reason TEXT NOT NULL);

CREATE TABLE stops (id TEXT PRIMARY KEY, at BIGINT NOT NULL, reason TEXT NOT NULL, agent TEXT NOT NULL,
    session TEXT NOT NULL, target TEXT NOT NULL, note TEXT NOT NULL, saved BIGINT NOT NULL,
    calls BIGINT NOT NULL);
CREATE INDEX stops_at ON stops (at);
CREATE TABLE audit (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, action TEXT NOT NULL,
    target TEXT NOT NULL, detail TEXT NOT NULL);

CREATE TABLE alerts (id TEXT PRIMARY KEY, once TEXT NOT NULL UNIQUE, at BIGINT NOT NULL, type TEXT NOT NULL,
    title TEXT NOT NULL, body TEXT NOT NULL, data TEXT NOT NULL, owner TEXT NOT NULL,
    routed BIGINT NOT NULL DEFAULT 0);
CREATE INDEX alerts_unrouted ON alerts (at) WHERE routed = 0;
CREATE TABLE webhooks (id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, body TEXT NOT NULL);
CREATE TABLE deliveries (id TEXT PRIMARY KEY, alert_id TEXT NOT NULL, type TEXT NOT NULL,
    destination TEXT NOT NULL, at BIGINT NOT NULL, due BIGINT NOT NULL, attempts BIGINT NOT NULL,
    tried_at BIGINT NOT NULL, ok BIGINT NOT NULL, status BIGINT NOT NULL, error TEXT NOT NULL);
CREATE INDEX deliveries_destination ON deliveries (destination, at);
CREATE INDEX deliveries_pending ON deliveries (at) WHERE ok = 0;
CREATE TABLE used_links (id TEXT PRIMARY KEY, at BIGINT NOT NULL)
"""

# Renaming `policy_revision` stops a format 1 process, which reads that column before every admission.
_VERSION_2 = """
ALTER TABLE meta RENAME COLUMN policy_revision TO policy_version;

CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)){keyed}
"""

MIGRATIONS = [_VERSION_1, _VERSION_2]
LATEST = len(MIGRATIONS)


def version(tx: Tx, has_meta: str) -> int:
    """The stored format. `has_meta` is the store's query for whether the `meta` table exists."""
    found = scalar(tx, "SELECT version FROM meta") if scalar(tx, has_meta) else 0
    if found > LATEST:
        raise BrakeError(
            "failed",
            f"The ledger has format {found}, from a newer Brake; this one reads up to {LATEST}.",
            advice="Upgrade Brake. The ledger was not changed.",
        )
    return found


def apply(tx: Tx, has_meta: str, keyed: str = "") -> None:
    """Runs under the write lock, so processes that start together migrate once."""
    for number in range(version(tx, has_meta) + 1, LATEST + 1):
        for statement in MIGRATIONS[number - 1].format(keyed=keyed).split(";"):
            tx.run(statement)
        tx.run("UPDATE meta SET version = ?", (number,))

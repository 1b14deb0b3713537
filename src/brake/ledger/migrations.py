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

_NO_NAME = "TEXT NOT NULL DEFAULT ''"
_ZERO = "BIGINT NOT NULL DEFAULT 0"


def _add_columns(table: str, kind: str, columns: str) -> str:
    return ";\n".join(f"ALTER TABLE {table} ADD COLUMN {column} {kind}" for column in columns.split())


def _scope_totals(scope: str, table: str, condition: str) -> str:
    return f"""INSERT INTO scope_totals (scope, slot, requests, cost)
    SELECT {scope}, slot, SUM(requests), SUM(cost) FROM {table} WHERE {condition} GROUP BY 1, 2"""


def _packed(prefix: str, column: str) -> str:
    return f"CASE WHEN {column} = '' THEN '' ELSE '{prefix}:' || {column} || '\n' END"


_SUMS = "requests, cost, saved, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens"
_KEY_TOTALS = """(SELECT key_id, slot, requests, cost FROM payer_totals
    UNION ALL SELECT parent_id, slot, requests, cost FROM payer_totals) AS by_key"""

# Every step is one pass over a table, and none rewrites `calls`, which is by far the largest.
# Renaming `policy_revision` stops a format 1 process, which reads that column before every admission.
_VERSION_2 = f"""
ALTER TABLE meta RENAME COLUMN policy_revision TO policy_version;

{_add_columns("caps", _ZERO, "pattern")};
CREATE INDEX caps_patterns ON caps (scope) WHERE pattern = 1;

CREATE TABLE chosen_day_caps (scope TEXT PRIMARY KEY);
INSERT INTO chosen_day_caps (scope) SELECT DISTINCT target FROM audit
    WHERE action = 'cap.set' AND target LIKE 'agent:%' AND detail LIKE '%"day"%';

{_add_columns("keys", _NO_NAME, "user_name project client inherited quota_accounts")};
{_add_columns("keys", _ZERO, "max_output quota_percent")};
CREATE INDEX keys_parent ON keys (parent_id) WHERE parent_id <> '';
ALTER TABLE keys ADD COLUMN loop_rule TEXT NOT NULL DEFAULT '{{{{}}}}';

{_add_columns("holds", _NO_NAME, "client project user_name inherited subagent scopes")};
{_add_columns("holds", _ZERO, "conversation")};
UPDATE holds SET scopes = '\n' || {_packed("sess", "session")} || {_packed("key", "key_id")}
    || {_packed("key", "parent_id")} || {_packed("agent", "agent")} || {_packed("prov", "provider")}
    || 'org\n';

ALTER TABLE calls RENAME COLUMN cut TO truncated;
{_add_columns("calls", _NO_NAME, "client project user_name inherited subagent asked_model")};
{_add_columns("calls", _ZERO, "conversation covered")};

CREATE TABLE scope_totals (scope TEXT, slot BIGINT, requests BIGINT NOT NULL, cost BIGINT NOT NULL,
    covered {_ZERO}, PRIMARY KEY (scope, slot)){{keyed}};
{_scope_totals("'org' || ''", "totals", "1 = 1")};
{_scope_totals("'agent:' || agent", "totals", "agent <> ''")};
{_scope_totals("'prov:' || provider", "totals", "provider <> ''")};
{_scope_totals("'sess:' || session", "payer_totals", "session <> ''")};
{_scope_totals("'key:' || key_id", _KEY_TOTALS, "key_id <> ''")};

CREATE TABLE totals_2 (slot BIGINT, model TEXT, asked_model {_NO_NAME}, provider TEXT, agent TEXT,
    requests BIGINT NOT NULL, {_USAGE}, covered {_ZERO},
    PRIMARY KEY (slot, model, asked_model, provider, agent)){{keyed}};
INSERT INTO totals_2 (slot, model, provider, agent, {_SUMS})
    SELECT slot, model, provider, agent, {_SUMS} FROM totals;
DROP TABLE totals;
ALTER TABLE totals_2 RENAME TO totals;

CREATE TABLE payer_totals_2 (slot BIGINT, model TEXT, asked_model {_NO_NAME}, subagent {_NO_NAME}, {_PAYER},
    client {_NO_NAME}, project {_NO_NAME}, user_name {_NO_NAME}, inherited {_NO_NAME},
    requests BIGINT NOT NULL, {_USAGE}, covered {_ZERO},
    PRIMARY KEY (slot, model, asked_model, subagent, provider, agent, session, key_id, parent_id, client,
        project, user_name)){{keyed}};
INSERT INTO payer_totals_2 (slot, model, provider, agent, session, key_id, parent_id, {_SUMS})
    SELECT slot, model, provider, agent, session, key_id, parent_id, {_SUMS} FROM payer_totals;
DROP TABLE payer_totals;
ALTER TABLE payer_totals_2 RENAME TO payer_totals;
CREATE INDEX payer_totals_session ON payer_totals (session, slot);
CREATE INDEX payer_totals_key ON payer_totals (key_id, slot);
CREATE INDEX payer_totals_parent ON payer_totals (parent_id, slot);

CREATE TABLE runs (session TEXT PRIMARY KEY, started_at BIGINT NOT NULL, key_id TEXT NOT NULL,
    agent TEXT NOT NULL, project {_NO_NAME}, user_name {_NO_NAME}, parent {_NO_NAME}, program {_NO_NAME},
    ended_at {_ZERO}, exit_code BIGINT, paused_at {_ZERO}, paused_for {_NO_NAME}, paused_ms {_ZERO},
    waited_ms {_ZERO}, refused {_ZERO}, last_stop TEXT){{keyed}};
CREATE INDEX audit_session_ends ON audit (target) WHERE action = 'session.end';
INSERT INTO runs (session, started_at, key_id, agent, ended_at)
    SELECT session, created_at, id, agent, CASE WHEN revoked = 0 THEN 0 ELSE COALESCE(
        (SELECT MIN(at) FROM audit WHERE action = 'session.end' AND target = 'sess:' || keys.session),
        (SELECT at + duration FROM calls WHERE calls.session = keys.session AND calls.session <> ''
            ORDER BY at DESC LIMIT 1),
        created_at) END
    FROM keys WHERE session <> '' ON CONFLICT (session) DO NOTHING;
DROP INDEX audit_session_ends;
INSERT INTO runs (session, started_at, key_id, agent)
    SELECT session, COALESCE((SELECT MIN(at) FROM calls WHERE calls.session = named.session
        AND calls.session <> '' AND at < first_slot + 900000), first_slot), key_id, agent
    FROM (SELECT session, MIN(slot) AS first_slot, MAX(key_id) AS key_id, MAX(agent) AS agent
        FROM payer_totals WHERE session <> '' GROUP BY session) AS named
    WHERE 1 = 1 ON CONFLICT (session) DO NOTHING;
CREATE INDEX runs_started ON runs (started_at, session);
CREATE INDEX runs_key ON runs (key_id, started_at) WHERE key_id <> '';
CREATE INDEX runs_project ON runs (project, started_at) WHERE project <> '';
CREATE INDEX runs_user ON runs (user_name, started_at) WHERE user_name <> '';
CREATE INDEX runs_parent ON runs (parent, started_at) WHERE parent <> '';
CREATE TABLE run_tags (session TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (session, name)){{keyed}};
CREATE INDEX run_tags_value ON run_tags (name, value);
CREATE TABLE run_labels (label TEXT, run_at BIGINT, run TEXT, PRIMARY KEY (label, run_at, run)){{keyed}};
INSERT INTO run_labels (label, run_at, run)
    SELECT 'agent:' || agent, started_at, session FROM runs WHERE agent <> ''
    UNION SELECT 'key:' || key_id, started_at, session FROM runs WHERE key_id <> ''
    UNION SELECT 'key:' || parent_id, started_at, runs.session FROM runs JOIN keys ON keys.id = key_id
        WHERE parent_id <> '';
CREATE TABLE run_conversations (session TEXT, client TEXT, first_id TEXT NOT NULL, latest_id TEXT NOT NULL,
    at BIGINT NOT NULL, PRIMARY KEY (session, client)){{keyed}};
CREATE TABLE run_hosts (session TEXT, host TEXT, blocked BIGINT NOT NULL, at BIGINT NOT NULL,
    PRIMARY KEY (session, host)){{keyed}};
CREATE INDEX run_hosts_at ON run_hosts (at);

{_add_columns("used_links", _NO_NAME, "outcome")};

CREATE TABLE accounts (provider TEXT, account BIGINT, tier TEXT NOT NULL, regional BIGINT NOT NULL,
    tier_since BIGINT NOT NULL, changed_at BIGINT NOT NULL, PRIMARY KEY (provider, account)){{keyed}};
CREATE TABLE quotas (provider TEXT, account BIGINT, window_name TEXT, used_basis_points BIGINT NOT NULL,
    resets_at BIGINT NOT NULL, seen_at BIGINT NOT NULL, PRIMARY KEY (provider, account, window_name)){{keyed}}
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

"""Fills a ledger of either store with many agents or runs, in a few statements."""

from brake.core.windows import DAY, FOREVER, MINUTE, SLOT

MINTER = "key_minter"
_TOKENS = "saved, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens"
_PAYER = "model, provider, agent, session, key_id, parent_id"
_KEYS = """keys (id, digest, prefix, name, agent, session, parent_id, can_mint, strict, credentials, owner,
    created_at, expires_at, revoked)"""


def capped_agents(store, count):
    """Each has a month cap, and made ten calls in the last day. Nothing has counted them yet."""
    with store.write() as tx:
        _numbered(tx, count, "caps (scope, period, amount)", "'agent:agent' || i, 'month', 100000000000")
        _calls(
            tx, 10 * count, f"{tx.now} - i * {DAY // (10 * count)}", f"'agent' || (i % {count}), '', '', ''"
        )
        _total(tx)


def runs(store, count):
    """One key minted them all, one a minute. Each has a budget, a tag and a call, and has ended."""
    with store.write() as tx:
        at, run, key, agent = f"{tx.now} - i * {MINUTE}", "'run' || i", "'key' || i", "'agent' || (i % 8)"
        _numbered(tx, 1, _KEYS, f"'{MINTER}', '', '', 'CI', '', '', '', 1, 0, '{{}}', '', 0, {FOREVER}, 0")
        names = f"{key}, {key}, '', {run}, {agent}, {run}, '{MINTER}'"
        _numbered(tx, count, _KEYS, f"{names}, 0, 0, '{{}}', '', {at}, {at} + {DAY}, 1")
        _numbered(tx, count, "caps (scope, period, amount)", f"'sess:' || {run}, 'total', 5000000000")
        columns = "runs (session, started_at, key_id, agent, ended_at)"
        _numbered(tx, count, columns, f"{run}, {at}, {key}, {agent}, {at} + 1")
        _numbered(tx, count, "run_tags (session, name, value)", f"{run}, 'branch', 'main'")
        for label in (f"'agent:' || ({agent})", f"'key:' || {key}", f"'key:{MINTER}'", "'tag:branch\nmain'"):
            _numbered(tx, count, "run_labels (label, run_at, run)", f"{label}, {at}, {run}")
        _calls(tx, count, at, f"{agent}, {run}, {key}, '{MINTER}'")
        _total(tx)


def _numbered(tx, count, into, values):
    """`values` are those of row `i`."""
    numbers = f"SELECT CAST(0 AS BIGINT) UNION ALL SELECT i + 1 FROM numbers WHERE i + 1 < {count}"
    tx.run(f"INSERT INTO {into} WITH RECURSIVE numbers (i) AS ({numbers}) SELECT {values} FROM numbers")


def _calls(tx, count, at, payer):
    rest = "hold, open_ended, ending, estimated, truncated, status, duration"
    values = f"'call' || i, {at}, 'model', 'anthropic', {payer}, 20000000, 0, 100, 0, 0, 300"
    into = f"calls (id, at, {_PAYER}, cost, {_TOKENS}, {rest})"
    _numbered(tx, count, into, f"{values}, 90000000, 0, 'complete', 0, 0, 200, 1")


def _total(tx):
    sums = ", ".join(f"SUM({column})" for column in f"cost, {_TOKENS}".split(", "))
    for table, labels in (("totals", "model, provider, agent"), ("payer_totals", _PAYER)):
        tx.run(
            f"INSERT INTO {table} (slot, {labels}, requests, cost, {_TOKENS}) "
            f"SELECT at / {SLOT} * {SLOT}, {labels}, COUNT(*), {sums} FROM calls GROUP BY 1, {labels}"
        )
    scopes = [
        ("'org' || ''", "provider"),
        ("'prov:' || provider", "provider"),
        ("'agent:' || agent", "agent"),
    ]
    scopes += [("'sess:' || session", "session"), *((f"'key:' || {c}", c) for c in ("key_id", "parent_id"))]
    for scope, column in scopes:
        tx.run(
            f"INSERT INTO scope_totals (scope, slot, requests, cost) SELECT {scope}, slot, SUM(requests), "
            f"SUM(cost) FROM payer_totals WHERE {column} <> '' GROUP BY 1, 2"
        )

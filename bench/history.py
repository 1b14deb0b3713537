"""Admission and reports on a long history. It all lies in the last 30 days, so reports cover it all."""

import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path

from bench import bodies
from bench.commands import seconds
from bench.load import CONNECTIONS, ROUNDS, measure
from bench.rig import BRAKE, run_brake, table
from brake.core.windows import DAY, SLOT, now_ms
from brake.ledger.totals import BY_MODEL, BY_PAYER, SUMS, USAGE
from tests.support.client import get

KEY_COUNT = 10_000
_SCOPES = ("'org'", "'prov:' || provider", "'agent:' || agent", "'sess:' || session", "'key:' || key_id")

_HISTORY = """
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {keys})
INSERT INTO keys (id, digest, prefix, name, agent, session, parent_id, can_mint, strict, credentials, owner,
    created_at, expires_at, revoked)
    SELECT 'key_' || i, 'digest' || i, 'sb_live_', 'key ' || i, 'agent' || (i % 8), '', '', 0, 0,
    '{{}}', '', {start}, 1 << 62, 0 FROM n;
INSERT INTO caps (scope, period, amount) SELECT 'key:' || id, 'month', 100000000000 FROM keys;
WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {calls})
INSERT INTO calls (id, at, hold, open_ended, model, provider, agent, session, key_id, parent_id, cost, saved,
    input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, ending, estimated, truncated, status,
    duration)
    SELECT printf('00%023x', i), {start} + i * {span} / {calls}, 90000000, 0,
    'model' || (i % 4), 'anthropic', 'agent' || (i / {each} % 8), 'session' || (i / {each}),
    'key_' || (i / {each}), '', 20000000, 5000000, 100, 9000, 500, 300, 'complete', 0, 0, 200, 4000 FROM n;
"""


def _fill(env, calls):
    """Each key makes its calls in one session, with four models, and belongs to one of eight agents."""
    start, span, each = now_ms() - 29 * DAY, 29 * DAY, calls // KEY_COUNT
    with closing(sqlite3.connect(Path(env["HOME"]) / ".local/share/brake/ledger.db")) as ledger, ledger:
        ledger.executescript(_HISTORY.format(keys=KEY_COUNT, calls=calls, start=start, span=span, each=each))
        sums = ", ".join(f"SUM({column})" for column in USAGE)
        for each_table in (BY_MODEL, BY_PAYER):
            groups = ", ".join([f"at / {SLOT} * {SLOT}", *each_table.labels[1:]])
            ledger.execute(
                f"INSERT INTO {each_table.name} ({', '.join(each_table.labels + SUMS)}) "
                f"SELECT {groups}, COUNT(*), {sums} FROM calls GROUP BY {groups}"
            )
        for scope in _SCOPES:
            ledger.execute(
                "INSERT INTO scope_totals (scope, slot, requests, cost) "
                f"SELECT {scope}, slot, SUM(requests), SUM(cost) FROM payer_totals GROUP BY 1, 2"
            )
        ledger.execute(
            "INSERT INTO runs (session, started_at, key_id, agent) "
            "SELECT session, MIN(slot), key_id, agent FROM payer_totals GROUP BY session"
        )
    assert run_brake(env, "spend")["requests"] == calls


def _page_seconds(relay):
    time.sleep(2)  # Longer than the dashboard keeps a reading.
    started = time.perf_counter()
    assert get(f"http://127.0.0.1:{relay.api_port}", "/").status == 200
    return time.perf_counter() - started


def history(rig):
    nodes = {}
    for calls in (0, 500_000, 5_000_000):
        env = rig.brake_home(f"history-{calls}")
        if calls:
            _fill(env, calls)
        nodes[calls] = rig.brake(env)
    reports = {
        calls: (
            statistics.median(_page_seconds(node) for _ in range(ROUNDS)),
            *(
                statistics.median(seconds([BRAKE, "spend", "--by", group], node.env) for _ in range(ROUNDS))
                for group in ("day", "model")
            ),
        )
        for calls, node in nodes.items()
    }
    one, many = (measure(rig, nodes, bodies.small(), connections) for connections in (1, CONNECTIONS))
    rows = []
    for calls in nodes:
        alone, busy = one[calls], many[calls]
        times = (f"{taken * 1000:,.0f}" for taken in reports[calls])
        rows.append((f"{calls:,}", f"{alone.p50_us:,.0f}", f"{busy.per_second:,.0f}", *times))
    headings = ("p50 alone, µs", "Calls a second", "Dashboard, ms", "`brake spend`, ms", "`--by model`, ms")
    table(f"A long history, over {KEY_COUNT:,} capped keys", ("Calls of history", *headings), rows)

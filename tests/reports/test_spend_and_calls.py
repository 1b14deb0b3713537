import csv
import io
from contextlib import closing
from datetime import datetime

import pytest

from brake.admin import reports
from brake.admin.operation import Actor, Context
from brake.core.charges import Charge
from brake.core.money import DOLLAR
from brake.core.scopes import Payer
from brake.core.windows import DAY, HOUR, MINUTE, instant, iso, now_ms
from brake.ledger import keys, policy
from brake.ledger.stores.sqlite import SqliteStore
from brake.policy.settings.model import Settings
from tests.support.fake_provider import FakeProvider
from tests.support.harness import Brake
from tests.support.history import Past, record

FORMULA = '=HYPERLINK("http://evil.example","x")'
ESCAPE = "\x1b]0;owned\x07\x1b[2J[bold red]\u202em"
CLAUDE = Payer("anthropic", "claude", "one", "key_child", "key_parent")
CODEX = Payer("openai", "codex", "two")


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    with FakeProvider() as provider:
        brake, now = Brake(tmp_path_factory.mktemp("reports"), provider), now_ms()
    calls = [
        Past(now - 40 * DAY, Charge(100 * DOLLAR, "opus"), CLAUDE),
        Past(now - 3 * DAY, Charge(4 * DOLLAR, "opus", cache_read_tokens=9000, saved=12 * DOLLAR), CLAUDE),
        Past(now - 2 * HOUR, Charge(DOLLAR, "gpt", estimated=True), CODEX, "left"),
        Past(now - 50 * MINUTE, Charge(DOLLAR // 2, FORMULA), Payer("openai", "-agent"), cut=True),
        Past(now - MINUTE, Charge(DOLLAR // 2, ESCAPE), CODEX),
    ]
    record(brake.ledger_path, calls)
    with closing(SqliteStore(brake.ledger_path)) as store, store.write() as tx:
        keys.create(tx, "child", parent_id=CLAUDE.parent_id)
        tx.run("UPDATE keys SET id = ?", (CLAUDE.key_id,))
    yield brake
    brake.close()


def context_of(path):
    return Context(SqliteStore(path), Actor("test", "viewer"), path, Settings(), {})


@pytest.mark.parametrize(
    ("filters", "costs"),
    [
        ({}, [0.5, 0.5, 1, 4]),
        ({"agent": "codex"}, [0.5, 1]),
        ({"model": "opus"}, [4]),
        ({"session": "two", "model": "gpt"}, [1]),
        ({"key": "key_parent"}, [4]),
        ({"key": "key_child", "provider": "anthropic"}, [4]),
        ({"provider": "openai", "agent": "claude"}, []),
        ({"model": "' OR 1=1 --"}, []),
    ],
)
def test_spend_and_calls_agree_under_each_filter(used, filters, costs):
    context, asked = context_of(used.ledger_path), filters | {"from": iso(now_ms() - 30 * DAY)}
    assert [call.cost_micros / 1e6 for call in reports.calls.run(context, asked).items] == costs
    spend = reports.spend.run(context, asked)
    assert (spend.total_micros / 1e6, spend.requests) == (sum(costs), len(costs))


def test_a_span_is_exact_to_the_millisecond_and_a_repeated_hour_keeps_its_order(tmp_path):
    start = instant(datetime.fromisoformat("2025-10-25T23:07Z"))
    offsets = (-1, 0, HOUR, 2 * HOUR - 1, 2 * HOUR)
    record(tmp_path / "ledger.db", [Past(start + at, Charge(10**n * 1000)) for n, at in enumerate(offsets)])
    context = context_of(tmp_path / "ledger.db")
    with context.store.write() as tx:
        policy.put(tx, "org", policy.Org(time_zone="Europe/Berlin"))
    spend = reports.spend.run(context, {"groupBy": "hour", "from": iso(start), "to": iso(start + 2 * HOUR)})
    hours = [(item.hour[11:], item.cost_micros) for item in spend.items]
    assert hours == [("01:00+0200", 10), ("02:00+0200", 100), ("02:00+0100", 1000)]


def test_the_table_has_bars_and_the_share_saved_by_caching(used):
    _, claude, codex, _, total = used.ok("spend", "--by", "agent").splitlines()
    assert claude.split() == ["claude", "$4.0000", "1", "75%", "█" * 16]
    assert codex.split() == ["codex", "$1.5000", "2", "-", "█" * 6 + "·" * 10]
    assert total == "Total: $6.0000 in 4 calls. Caching saved $12.0000, 66% of the cost without it."


def test_calls_are_marked_and_a_cut_list_says_so(used):
    result = used.run("calls", "--last", "1d", "--limit", 2, "--provider", "openai")
    assert [line.endswith("cut") for line in map(str.rstrip, result.stdout.splitlines())] == [
        False,
        False,
        True,
    ]
    assert "There are more" in result.stderr
    assert "estimated, client left" in used.ok("calls", "--model", "gpt")


@pytest.mark.parametrize("command", [("calls",), ("spend", "--by", "model", "--by", "agent")])
def test_escapes_and_formulas_stay_text(used, command):
    table, sheet = used.ok(*command), used.ok(*command, "--csv")
    assert (table + sheet).replace("\n", "").isprintable()
    assert "[bold red]" in table
    rows = list(csv.DictReader(io.StringIO(sheet)))
    (row,) = (row for row in rows if "HYPERLINK" in row["model"])
    assert (row["model"], row["agent"], row["costMicros"]) == (f"'{FORMULA}", "'-agent", "500000")


def test_csv_has_every_call_past_one_page(brake):
    record(brake.ledger_path, [Past(now_ms(), Charge(1000, "m"))])
    with SqliteStore(brake.ledger_path).write() as tx:
        tx.run("CREATE TEMP TABLE copies AS SELECT * FROM calls")
        for _ in range(14):
            tx.run("INSERT INTO copies SELECT * FROM copies")
        tx.run("UPDATE copies SET id = 'copy' || rowid")
        tx.run("INSERT INTO calls SELECT * FROM copies LIMIT 10000")
    ids = [row["id"] for row in csv.DictReader(io.StringIO(brake.ok("calls", "--csv")))]
    assert len(ids) == len(set(ids)) == 10_001

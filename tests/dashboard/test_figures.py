"""What the page works out, on a ledger whose clock stands still."""

import random
import subprocess
import sys
from datetime import datetime
from zoneinfo import ZoneInfo

import apsw
import pytest

from brake.admin import reports
from brake.admin.operation import Actor, Context
from brake.admin.overview import Overview
from brake.admin.timeline import last_windows, timeline
from brake.core.charges import Charge
from brake.core.money import DOLLAR
from brake.core.scopes import Payer, Scope
from brake.core.windows import DAY, HOUR, MINUTE, instant
from brake.ledger import keys, runs
from brake.ledger.queries import history
from brake.ledger.stores.sqlite import SqliteStore
from brake.policy.settings.model import Settings
from brake.web.dashboard import wording
from brake.web.dashboard.pages import Pages
from tests.support.history import Past, record

NOW = instant(datetime.fromisoformat("2026-03-10T12:10Z"))


@pytest.fixture
def store(tmp_path):
    store = SqliteStore(tmp_path / "ledger.db", clock=lambda: NOW)
    yield store
    store.close()


def set_caps(store, caps):
    with store.write() as tx:
        tx.many("INSERT INTO caps (scope, period, amount) VALUES (?, ?, ?)", caps)


def test_the_burn_rate_says_when_each_cap_is_reached(store):
    record(store.path, [Past(NOW - back * MINUTE, Charge(DOLLAR, "m")) for back in (180, 20, 5)])
    amounts = {"hour": 7, "day": 15, "month": 500, "total": 3}
    set_caps(store, [("agent:claude", period, amount * DOLLAR) for period, amount in amounts.items()])
    with store.read() as tx:
        overview = Overview(tx)
        assert overview.forecast.burn_per_hour() == 6_000_000
        assert overview.forecast.burn_per_hour(Scope.of("agent:idle")) == 0
        reached = {each.cap.period: each.reached_in for each in overview.caps(8).items}
    assert reached == {"hour": None, "day": 2 * HOUR, "month": None, "total": 0}


def test_a_session_with_no_key_is_live_while_it_calls(store):
    ages = {"busy": MINUTE, "gone": HOUR}
    record(store.path, [Past(NOW - age, Charge(DOLLAR), Payer("p", "a", name)) for name, age in ages.items()])
    with store.write() as tx:
        runs.start(tx, keys.create(tx, "live", session="minted")[0])
        runs.start(tx, keys.create(tx, "ended", session="expired", expires_at=NOW)[0])
        sessions = Overview(tx).sessions(5)
    assert [(each.session, each.spent_micros) for each in sessions.items] == [
        ("minted", 0),
        ("busy", 1_000_000),
    ]


def test_the_fullest_caps_are_the_ones_shown(store):
    set_caps(store, [(f"agent:a{number:02}", "total", 100 * DOLLAR) for number in range(30)])
    with store.write() as tx:
        counter = ("agent:a29", 2**62, "total", 0, 90 * DOLLAR)
        tx.run("INSERT INTO counters VALUES (?, ?, ?, ?, ?, 0, 0, 0, 0, 0)", counter)
        caps = Overview(tx).caps(2)
    assert ([each.cap.scope for each in caps.items], caps.scopes_left_out) == (["agent:a00", "agent:a29"], 28)


def test_folded_pages_of_history_count_every_call_once(store, monkeypatch):
    monkeypatch.setattr(history, "MOST_READ", 150)
    draw = random.Random(14)
    reasons = draw.choices(["killed", "cap_exceeded", "manual", "resumed"], [200, 100, 1, 1], k=1000)
    rows = [(f"id{n:04}", NOW - n // 3, why, draw.randint(1, 9)) for n, why in enumerate(reasons)]
    with store.write() as tx:
        tx.many("INSERT INTO stops VALUES (?, ?, ?, 'a', '', 'org', '', 0, ?)", rows)
        events, cursor = history.events(tx, 4)
        while cursor:
            older, cursor = history.events(tx, 4, cursor)
            events += older
    for reason in set(reasons):
        assert sum(e.calls for e in events if e.reason == reason) == sum(r[3] for r in rows if r[2] == reason)
    assert [each.reason for each in events].count("manual") == reasons.count("manual") > 0
    assert len(events) < 50


def test_a_chart_follows_local_days_and_loses_no_spend(store):
    record(store.path, [Past(NOW - 9 * HOUR, Charge(cost * DOLLAR, f"m{cost}")) for cost in range(1, 9)])
    days = last_windows("day", 3, NOW, ZoneInfo("America/New_York"))
    assert [(end - start) // HOUR for start, end in days] == [23, 24, 24]
    with store.read() as tx:
        series = timeline(tx, "model", days)
    assert [each.name for each in series] == ["m8", "m7", "m6", "m5", "m4", None]
    assert series[-1].costs == [0, 6_000_000, 0]


def test_amounts_never_hide_a_cost_or_overstate_what_is_left():
    shown = [wording.money(micros) for micros in (0, 1, 15_030, 50_000, 1_234_565_000)]
    assert shown == ["$0.00", "$0.0001", "$0.0150", "$0.05", "$1,234.57"]
    assert [wording.money_left(micros) for micros in (99, 19_999, 4_999_999)] == ["$0.00", "$0.0199", "$4.99"]


def work(store, read):
    """How many statements `read` runs, and how many steps SQLite takes for them."""
    connection, statements, steps = store._cursor().connection, [], []
    connection.trace_v2(apsw.SQLITE_TRACE_STMT, statements.append)
    connection.set_progress_handler(lambda: bool(steps.append(1)), 1)
    read(Context(store, Actor("test", "viewer"), store.path, Settings(), {}))
    connection.trace_v2(0)
    connection.set_progress_handler(None, 0)
    return len(statements), len(steps)


def page(context):
    Pages("").page("home", context, "admin", {}, True)


@pytest.mark.parametrize(
    "read",
    [
        page,
        lambda context: reports.spend.run(context, {"groupBy": "day,model"}),
        lambda context: reports.calls.run(context, {"key": "key_mistyped"}),
        lambda context: reports.calls.run(context, {"limit": 5, "model": "rare"}),
    ],
)
def test_more_calls_and_older_sessions_are_no_more_work(store, read):
    def add_history(count):
        calls = [Past(NOW - 2 * HOUR - number, Charge(1000, "m")) for number in range(1, count)]
        old = [Past(NOW - 40 * DAY, Charge(1, "m"), Payer("p", "a", f"{count}.{n}")) for n in range(count)]
        record(store.path, calls + old)

    record(store.path, [Past(NOW - DAY, Charge(1, "rare"))])
    add_history(50)
    _, before = work(store, read)
    add_history(600)
    assert work(store, read)[1] <= before * 1.1


def test_ten_thousand_keys_take_no_more_statements_than_fifty(store):
    def add_keys(count):
        with store.write() as tx:
            made = [keys.create(tx, "k", session=f"s{count}.{n}" if n % 2 else "")[0] for n in range(count)]
        set_caps(store, [(key.payer().scopes()[0].text, "day", DOLLAR) for key in made])

    add_keys(50)
    before, _ = work(store, page)
    add_keys(10_000)
    assert work(store, page)[0] == before


def test_a_server_loads_no_template_library_until_asked():
    code = "import sys, brake.server.standing; print({'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], env={}, text=True) == "set()\n"

"""`brake reconcile`, against stand-ins for the providers' cost reports behind a company's proxy."""

import json
import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from brake.admin.operation import Actor, Context
from brake.admin.reconcile import LedgerQuery, ledger_side
from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.core.http_client import fetch
from brake.core.money import CENT, DOLLAR
from brake.core.scopes import Payer
from brake.core.windows import DAY, Window, iso, now_ms
from brake.ledger.stores.postgres import PostgresStore
from brake.policy.settings.model import Settings
from brake.providers.setup import Setup
from brake.reconcile import comparison, fetching
from brake.reconcile.comparison import Day
from brake.reconcile.reports import REPORTS
from tests.support import history
from tests.support.history import Past
from tests.support.origin import Origin
from tests.support.waiting import wait_until

KEY = "sk-ant-admin01-made-up-admin-key"
OPENAI_KEY = "sk-admin-made-up-openai-admin-key"
KEYS = {"ANTHROPIC_ADMIN_KEY": KEY, "OPENAI_ADMIN_KEY": OPENAI_KEY}
ANTHROPIC, OPENAI = REPORTS["anthropic"], REPORTS["openai"]
FIRST_DAY = Window(0, DAY)


@pytest.fixture
def today():
    """The start of a UTC day that will outlast the test."""
    wait_until(lambda: now_ms() % DAY < DAY - 90_000, "midnight", 100)
    return now_ms() // DAY * DAY


def asked(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def page(buckets, cursor=None):
    return json.dumps({"data": buckets, "has_more": cursor is not None, "next_page": cursor}).encode()


def bucket(day, *rows):
    results = [{"amount": cents, "currency": "USD", "workspace_id": place} for cents, place in rows]
    return {"starting_at": iso(day), "ending_at": iso(day + DAY), "results": results}


def openai_page(day, *numbers):
    """The amounts are JSON numbers, digit for digit."""
    rows = ",".join(f'{{"amount":{{"value":{number},"currency":"usd"}}}}' for number in numbers)
    return f'{{"data":[{{"start_time":{day // 1000},"results":[{rows}]}}],"has_more":false}}'.encode()


def anthropic_report(buckets):
    """One day on each page, under a cursor that needs escaping."""

    def answer(exchange):
        if (exchange.headers["x-api-key"], exchange.headers["anthropic-version"]) != (KEY, "2023-06-01"):
            return exchange.reply(401, f"bad key {exchange.headers['x-api-key']}".encode())
        at = int(asked(exchange).get("page", "+&=0").removeprefix("+&="))
        exchange.reply(200, page([buckets[at]], f"+&={at + 1}" if at + 1 < len(buckets) else None))

    return answer


def sides(result):
    return [(item["billedMicros"], item["ledgerMicros"]) for item in result["items"]]


def spent(at, nanos, provider="anthropic"):
    return Past(at, Charge(nanos), Payer(provider, "claude"))


def test_finished_utc_days_are_compared_whatever_the_zone(brake, internet, today):
    brake.ok("org", "set", "--time-zone", "Asia/Tokyo")
    calls = [spent(today - 3 * DAY - 1, DOLLAR), spent(today - 3 * DAY, 2 * DOLLAR), spent(today, DOLLAR)]
    calls += [spent(today - DAY - 1, CENT), spent(today - 1, 4 * DOLLAR), spent(today - 1, DOLLAR, "bedrock")]
    history.record(brake.ledger_path, calls)
    buckets = [
        bucket(today - 3 * DAY, ("199.9999", "wrkspc_a"), ("0.0001", None)),
        bucket(today - 2 * DAY, ("1", "wrkspc_a"), ("700", None)),
        bucket(today - DAY),
        bucket(today, ("999", None)),
    ]
    internet.route("api.anthropic.com", "/v1/organizations/cost_report", anthropic_report(buckets))
    env = {"ANTHROPIC_ADMIN_KEY": f'"{KEY}"\r', "ANTHROPIC_BASE_URL": "https://gateway.example"}

    result = brake.json("reconcile", "anthropic", "--last", "3d", env=env)
    assert sides(result) == [(2_000_000, 2_000_000), (7_010_000, 10_000), (0, 4_000_000)]
    assert (result["items"][0]["day"], result["agrees"]) == (iso(today - 3 * DAY)[:10], False)
    first = asked(internet.requests("api.anthropic.com")[0])
    assert (first["starting_at"], first["ending_at"]) == tuple(
        f"{iso(at)[:10]}T00:00:00Z" for at in (today - 3 * DAY, today)
    )

    shown = brake.ok("reconcile", "anthropic", "--last", "3d", "--workspace", "default", env=env)
    assert re.search(r"\$7\.0000 +\$0\.0100 +\+\$6\.9900 +billed more", shown)
    assert asked(internet.requests("api.anthropic.com")[-1])["group_by[]"] == "workspace_id"
    for words in ("billed $6.9900 more", "has $6.0000 more", "Priority Tier", "$1.0000 at clouds", "doctor"):
        assert words in " ".join(shown.split())

    refused = brake.run("reconcile", "anthropic", env={"ANTHROPIC_ADMIN_KEY": f"{KEY}-old"})
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "refused the key in ANTHROPIC_ADMIN_KEY" in refused.stderr and KEY not in refused.stderr
    assert set(internet.asked_for) == {"api.anthropic.com:443"}
    assert not [
        path for path in brake.root.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()
    ]


def test_on_a_server_the_key_is_used_where_it_is_set(brake, internet, today):
    brake.ok("init")
    history.record(brake.ledger_path, [spent(today - 1, 30 * CENT, "openai")])
    report = anthropic_report([bucket(today - DAY, ("5", None))])
    internet.route("api.anthropic.com", "/v1/organizations/cost_report", report)
    costs = openai_page(today - DAY, "0.30000000000000004")
    internet.route("api.openai.com", "/v1/organization/costs", lambda exchange: exchange.reply(200, costs))
    server = brake.start(env={"ANTHROPIC_ADMIN_KEY": KEY, "ANTHROPIC_BASE_URL": "https://gateway.example"})
    remote = {"BRAKE_API_URL": server.api_url}

    assert sides(brake.json("reconcile", "anthropic", env=remote)) == [(0, 0)] * 6 + [(50_000, 0)]
    missing = brake.run("reconcile", "openai", env=remote)
    assert missing.returncode == 2 and "OPENAI_ADMIN_KEY is not set" in missing.stderr
    rows = brake.ok("reconcile", "openai", "--last", "1d", "--project", "proj_a", "--csv", env=remote | KEYS)
    assert rows == f"day,billedMicros,ledgerMicros\n{iso(today - DAY)[:10]},300000,300000\n"
    (seen,) = internet.requests("api.openai.com")
    assert seen.headers["Authorization"] == f"Bearer {OPENAI_KEY}"
    span = {"start_time": str((today - DAY) // 1000), "end_time": str(today // 1000)}
    assert asked(seen) == span | {"limit": "180", "project_ids": "proj_a"}

    def status(path, token):
        return fetch(
            server.api_url, "GET", f"/v1/reconcile/{path}", {"Authorization": f"Bearer {token}"}
        ).status

    admin = json.loads((brake.home / ".config/brake/config.json").read_text())["adminToken"]
    viewer = brake.json("tokens", "create", "--role", "viewer")["token"]
    assert [status(path, viewer) for path in ("anthropic", "anthropic/ledger")] == [403, 200]
    for path in ("gemini", "anthropic?days=367", "anthropic?project=proj_a", "anthropic?workspace=a%20b"):
        assert status(path, admin) == 400, path
    assert KEY not in server.output() and "gateway.example:443" not in internet.asked_for


def test_a_session_gets_no_admin_key(brake):
    brake.ok("init")
    token = brake.json("tokens", "create", "--role", "admin")["token"]
    curl = f"curl -sH 'Authorization: Bearer {token}' $BRAKE_URL/v1/reconcile/openai"
    script = f"env; brake reconcile openai; {curl}"
    result = brake.run("session", "--", "sh", "-c", script, env=KEYS | {"COPY": KEY})
    assert "A session does not reconcile" in result.stdout
    assert "BRAKE_SESSION=" in result.stdout and "does not work inside a Brake session" in result.stderr
    assert KEY not in result.stdout and OPENAI_KEY not in result.stdout


def test_what_a_subscription_covered_is_left_out_on_postgres(postgres, today):
    store = PostgresStore(postgres.url(postgres.new_database()))
    with store.write() as tx:
        tx.run(
            "INSERT INTO totals (slot, model, provider, agent, requests, cost, covered, saved, input_tokens, "
            "cache_read_tokens, cache_write_tokens, output_tokens) "
            "VALUES (?, 'm', 'anthropic', 'claude', 2, ?, ?, 0, 0, 0, 0, 0)",
            (today - DAY, 5 * DOLLAR, 3 * DOLLAR),
        )
    found = ledger_side(
        Context(store, Actor("test", "admin"), None, Settings(), {}), LedgerQuery("anthropic", 2)
    )
    store.close()
    assert ([day.ledger_micros for day in found.items], found.covered_micros) == ([0, 2_000_000], 3_000_000)


def test_amounts_are_read_digit_for_digit():
    body = openai_page(0, "123456789.123456789", "0E-6176", '"1e-999999999"', "-2.5", "7")
    nanos = [cost.nanos for cost in OPENAI.read(body, "").costs]
    assert nanos == [123_456_789_123_456_789, 0, 0, -2_500_000_000, 7 * DOLLAR]
    assert ANTHROPIC.read(page([bucket(0, ("123.45", None))]), "").costs[0].nanos == 1_234_500_000


def test_a_refusal_or_an_odd_reply_is_named_and_never_read_as_zero():
    cases = [
        ((403, KEY.encode()), "refused the key"),
        ((429, b"", {"Retry-After": "30"}), "rate limit.*in 30 seconds"),
        ((429, b"", {"Retry-After": KEY}), "in a minute"),
        ((529, b""), "HTTP 529.*later"),
        ((404, b""), 'HTTP 404.*give it a "format"'),
        ((307, b"", {"Location": "/elsewhere"}), "redirect"),
        ((200, b"<html>Sign in</html>"), "documented shape"),
        ((200, b'{"error": {}}'), "documented shape"),
        ((200, b'{"x":' + b"[" * 100_000), "documented shape"),
        ((200, b" " * (fetching.MAX_PAGE_BYTES + 1)), "over 16 MB"),
        ((200, b'{"data": [], "has_more": true}'), "names no next"),
        ((200, page([], "again")), "not ended after 2 pages"),
        ((200, page([bucket(0, (None, None))])), "documented shape"),
        ((200, page([bucket(0, (KEY, None))])), "documented shape"),
        ((200, page([bucket(0, ("NaN", None))])), "out of range"),
        ((200, page([bucket(0, ("1e999999999", None))])), "out of range"),
        ((200, page([bucket(1000, ("1", None))])), "midnight UTC"),
        ((200, page([bucket(0, ("1", None))]).replace(b"USD", b"EUR")), "US dollars"),
    ]
    with Origin() as origin:

        def failure(script):
            origin.script = script
            with pytest.raises(BrakeError) as raised:
                fetching.billed_by_day(ANTHROPIC, origin.url, KEY, FIRST_DAY, "")
            return f"{raised.value.message} {raised.value.advice}"

        for reply, words in cases:
            said = failure(lambda exchange, reply=reply: exchange.reply(*reply))
            assert re.search(words, said) and KEY not in said, said
        assert "after 22 pages" in failure(lambda each: each.reply(200, page([], str(len(origin.requests)))))
        assert "Anthropic cannot be reached" in failure(lambda exchange: exchange.reset())
        assert {urlsplit(seen.path).path for seen in origin.requests} == {ANTHROPIC.path}
    with pytest.raises(BrakeError, match="is not a key"):
        fetching.admin_key(ANTHROPIC, {"ANTHROPIC_ADMIN_KEY": f"“{KEY}”"})


@pytest.mark.parametrize(
    ("setup", "address"),
    [
        (Setup("https://openai.company.example/v1"), "https://openai.company.example"),
        (Setup("http://127.0.0.1:9/openai"), "http://127.0.0.1:9/openai"),
        (Setup("https://gateway.example", "openai"), "https://api.openai.com"),
        (Setup("https://openrouter.ai/api/v1"), "https://api.openai.com"),
        (Setup("http://plain.example"), "https://api.openai.com"),
    ],
)
def test_the_key_goes_to_no_gateway_and_never_in_the_clear(setup, address):
    assert fetching.address(OPENAI, Settings(providers={"openai": setup})) == address


def test_small_differences_agree_and_an_empty_report_is_questioned():
    pairs = [(0, 10_000), (0, 10_001), (100_000_000, 99_000_000), (100_000_000, 98_999_999)]
    verdicts = [comparison.verdict(Day("", *pair)) for pair in pairs]
    assert verdicts == ["agrees", "ledger_more", "agrees", "billed_more"]
    notes = " ".join(comparison.differences(OPENAI, [Day("", 0, 0)], "proj_typo"))
    assert "no cost for project proj_typo" in notes and "agrees" not in notes

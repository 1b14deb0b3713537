from urllib.parse import urlencode

from prometheus_client.parser import text_string_to_metric_families

from brake.ledger.stores.sqlite import SqliteStore
from brake.proxy.reports import CallReport
from brake.web.dashboard.metrics import MOST_SCOPES, MOST_SPENDERS, Metrics
from tests.support.client import OK, STANDARD, bearer, call, finish, get, model_call, post, standard
from tests.support.fake_provider import Gate
from tests.support.waiting import wait_until


def samples(text):
    """By name and label values, which come in the order of the labels' names."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def test_spend_holds_headroom_refusals_and_timings(brake, provider):
    brake.configure(budget={"dailyUsd": 2, "hourlyUsd": None})
    server, gate = brake.start(), Gate()
    provider.script = STANDARD
    assert call(server.url, headers={"User-Agent": "claude-cli/2"}).outcome == OK
    assert call(server.url, model="no-such-model").outcome == (402, "unpriced_route")
    provider.script = standard(gate=gate)
    running = model_call(server.url).begin()
    wait_until(lambda: len(provider.calls) == 2)

    found = samples(get(server.api_url, "/metrics").text)
    assert all(name.startswith("brake_") and not name.endswith("_created") for name, *_ in found)
    assert found["brake_spend_usd_total", "claude", "test-model", "anthropic"] == 0.01503
    assert found["brake_calls_total", "complete", "anthropic"] == 1
    assert found["brake_refusals_total", "unpriced_route"] == 1
    assert found["brake_refusals_total", "budget_exceeded"] == 0
    assert found["brake_holds",] == 1
    assert found["brake_held_usd",] == found["brake_cap_held_usd", "day", "org"] > 0.015
    parts = (found[f"brake_cap_{part}_usd", "day", "org"] for part in ("spent", "held", "headroom"))
    assert round(sum(parts), 5) == found["brake_cap_usd", "day", "org"] == 2
    assert found["brake_wait_seconds_count",] == found["brake_added_latency_seconds_count",] == 1

    gate.open()
    finish(running)
    brake.ok("kill")
    found = samples(get(server.api_url, "/metrics").text)
    assert (found["brake_killed",], found["brake_holds",], found["brake_spent_today_usd",]) == (1, 0, 0.03006)


def test_labels_stay_text_and_are_bounded_with_no_spend_lost(tmp_path):
    hostile = 'x"} 1\nbrake_killed{a="\\'
    metrics = Metrics(SqliteStore(tmp_path / "ledger.db"))
    for model in (hostile, *map(str, range(5000))):
        metrics.count(CallReport("id", "openai", model, "agent", outcome="complete", cost_micros=1_000_000))
    found = samples(metrics.exposition().decode())
    spend = {key[2]: value for key, value in found.items() if key[0] == "brake_spend_usd_total"}
    assert (spend[hostile], len(spend), sum(spend.values())) == (1, MOST_SPENDERS + 1, 5001)
    assert [key for key in found if key[0] == "brake_killed"] == [("brake_killed",)]


def test_counters_outlast_a_broken_ledger(tmp_path):
    store = SqliteStore(tmp_path / "ledger.db")
    metrics = Metrics(store)
    metrics.count(CallReport("id", outcome="budget_held", refused=True, total_ms=120_004))
    metrics.count(CallReport("id", outcome="complete", admission_ms=1, upstream_ms=900, total_ms=902))
    with store.write() as tx:
        tx.run("DROP TABLE holds")
    found = samples(metrics.exposition().decode())
    assert (found["brake_ledger_up",], found["brake_refusals_total", "budget_held"]) == (0, 1)
    assert [found["brake_wait_seconds_bucket", bound] for bound in ("0.0005", "0.001", "+Inf")] == [0, 1, 2]
    assert found["brake_added_latency_seconds_sum",] == 0.002


def test_names_in_caps_stay_text_and_new_ones_add_no_series(site):
    def capped(scope):
        form = urlencode({"scope": scope, "period": "week", "amount": "1"}).encode()
        assert post(site.url, "/dashboard/cap", form, bearer(site.admin)).status == 200

    def scrape():
        return samples(get(site.url, "/metrics").text)

    named = ['project:x"} 1 brake_killed{a="\\', "user:Zoë \\n", "model:claude-*"]
    for scope in named:
        capped(scope)
    assert {key[2] for key in scrape() if key[:2] == ("brake_cap_usd", "week")} == set(named)
    for number in range(MOST_SCOPES):
        capped(f"project:{number}")
    before = scrape()
    capped("user:one-more")
    assert len(scrape()) == len(before)
    assert len([key for key in before if key[:2] == ("brake_cap_usd", "week")]) == MOST_SCOPES

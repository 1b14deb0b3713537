"""Lists of runs and their receipts, through the admin operations, on both stores."""

import random

import msgspec
import pytest

from brake.admin import runs_receipt
from brake.admin.operation import Actor
from brake.admin.runs import RunsQuery, list_runs
from brake.admin.runs_receipt import RunId, show_run
from brake.core.charges import Charge
from brake.core.errors import BrakeError
from brake.core.money import micros_up
from brake.core.scopes import Payer
from brake.core.windows import DAY, HOUR, MINUTE, SECOND, iso
from brake.ledger import keys, retention
from brake.ledger.settlement import Settlement
from brake.ledger.stops import Stop


def as_key(books, key):
    return msgspec.structs.replace(books.context, actor=Actor(key.id, "key", key)) if key else books.context


def listed(books, key=None, **query):
    return [run.session for run in list_runs(as_key(books, key), RunsQuery(**query)).items]


def shown(books, session, key=None):
    return show_run(as_key(books, key), RunId(session))


def charge(books, payer, cost, covered=False, **fields):
    call_id, _ = books.admit(1, payer, **fields)
    books.apply([Settlement(call_id, "complete", cost, covered=covered)])


def end(books, key):
    with books.store.write() as tx:
        keys.revoke(tx, key.id)


def costs(parts, name):
    return [(getattr(part, name), part.cost_micros) for part in parts]


def test_a_receipt_covers_the_run_and_its_children(books, store_clock):
    night = books.session("night", tags={"branch": "main"}, agent="cli", project="shop")
    task = books.session("task", night)
    payer = night.payer("anthropic", client="claude")
    books.spend(50, payer, model="opus", conversation=1)
    books.spend(20, payer, model="haiku", conversation=-2, subagent="search")
    store_clock.now += 2 * SECOND
    books.spend(5, payer, model="haiku", conversation=1)
    books.spend(7, books.session("step", task).payer("openai"), model="gpt")
    found = shown(books, "last")
    assert (found.session, found.client, found.project) == ("night", "claude", "shop")
    assert (found.spent_micros, found.calls, found.tags) == (82, 4, {"branch": "main"})
    assert costs(found.by_model, "model") == [("opus", 50), ("haiku", 25), ("gpt", 7)]
    assert costs(found.by_subagent, "subagent") == [(None, 62), ("search", 20)]
    assert costs(found.by_conversation, "subagent") == [(None, 55), ("search", 20), (None, 7)]
    assert (found.own_micros, costs(found.children, "session")) == (75, [("task", 7)])
    assert [call.cost_micros for call in found.dearest_calls] == [50, 20, 7, 5]
    assert [step.cost_micros for step in found.timeline.items] == [70, 0, 12]


def test_every_split_adds_up_with_fractions_plans_folded_lists_and_pruning(books, store_clock, monkeypatch):
    monkeypatch.setattr(runs_receipt, "MOST_ITEMS", 3)
    monkeypatch.setattr(retention, "_REST_SECONDS", 0)
    chance, root = random.Random(14), books.session("root")
    family, bill, covered = [root], 0, 0
    for number in range(30):
        if number % 4 == 0:
            family.append(books.session(f"child{number}", root if number % 3 else chance.choice(family)))
        cost, on_plan = chance.randrange(3000), chance.random() < 0.3
        names = {"model": f"m{chance.randrange(6)}", "subagent": chance.choice(["", *"abcde"])}
        payer = chance.choice(family).payer("anthropic")
        charge(books, payer, Charge(cost), on_plan, conversation=chance.randrange(7), **names)
        bill, covered = bill + cost, covered + cost * on_plan
        store_clock.now += chance.randrange(6 * HOUR)
    for days in (None, 2):
        retention.prune(books.store, days)
        found = shown(books, "root")
        assert (found.spent_micros, found.covered_micros) == (micros_up(bill), micros_up(covered))
        assert 0 < found.pruned_calls < 30 if days else found.pruned_calls == 0
        for parts in (found.by_model, found.by_subagent, found.by_conversation):
            assert [part.rest for part in parts] == [False, False, False, True]
            assert sum(part.cost_micros for part in parts) == found.spent_micros
            assert sum(part.calls for part in parts) == found.calls == 30
        assert found.by_subagent[0].subagent is None
        assert [part.rest for part in found.children] == [False, False, False, True]
        assert found.own_micros + sum(part.cost_micros for part in found.children) == found.spent_micros
        assert sum(step.cost_micros for step in found.timeline.items) == found.spent_micros
        assert 1 < len(found.timeline.items) <= 60


def test_a_lost_cache_is_priced_and_a_compaction_or_a_parallel_call_is_no_loss(books, store_clock):
    """Sonnet 4.5 costs $3 a million tokens of input, $3.75 to cache, $6 for an hour, and $0.30 to read."""
    payer = books.session("run").payer("anthropic")

    def turn(read, written, rate=3750, conversation=1):
        cost = read * 300 + written * rate + 100 * 15_000
        return Charge(cost, "", False, 0, read, written, 100, saved=read * 2700), conversation

    turns = [turn(0, 10_000), turn(10_000, 10_000), turn(0, 21_000), turn(0, 50_000, conversation=2)]
    turns += [turn(1_000, 21_000, rate=6000), turn(0, 5_000), turn(4_500, 600)]
    for cost, conversation in turns:
        store_clock.now += MINUTE
        charge(books, payer, cost, model="claude-sonnet-4-5", conversation=conversation)
    together = [books.admit(1, payer, model="claude-sonnet-4-5", conversation=3)[0] for _ in range(2)]
    store_clock.now += SECOND
    books.apply([Settlement(call_id, "complete", turn(0, 9_000)[0]) for call_id in together])
    cache = shown(books, "run").cache
    assert (cache.lost_calls, cache.lost_tokens, cache.lost_micros) == (2, 40_000, 69_000 + 114_000)
    assert (cache.saved_micros, cache.read_tokens) == (41_850, 15_500)


def test_filters_and_pages(books, store_clock):
    made = {}
    for name, fields in {
        "a": {"project": "café", "user_name": "ana", "tags": {"branch": "main", "ci": "a=b"}},
        "b": {"project": "café", "tags": {"branch": "main"}},
        "c": {"agent": "nightly", "client": "gemini"},
        "d": {"expires_at": store_clock.now + 4 * SECOND},
    }.items():
        made[name] = books.session(name, **fields)
        store_clock.now += SECOND
    named = "0199a213-81c0-7800-8aa1-bbab2a035a53.and.some.more"
    books.spend(1, Payer("openai", "codex", named))
    books.spend(1, made["b"].payer("openai", client="codex"))
    books.kill("sess:c")
    end(books, made["b"])
    for query, sessions in [
        ({}, [named, *"dcba"]),
        ({"project": " cafe\u0301"}, ["b", "a"]),
        ({"project": "' OR 1=1 --"}, []),
        ({"user": "ana"}, ["a"]),
        ({"agent": "codex"}, [named, "b"]),
        ({"agent": "gemini"}, ["c"]),
        ({"tag": ["branch=main"]}, ["b", "a"]),
        ({"tag": ["branch = main", "ci=a=b"]}, ["a"]),
        ({"state": "live"}, [named, "c", "a"]),
        ({"state": "running"}, [named, "a"]),
        ({"state": "stopped"}, ["c"]),
        ({"state": "ended"}, ["d", "b"]),
    ]:
        assert listed(books, **query) == sessions, query
        paged, cursor = [], None
        for _ in sessions:
            page = list_runs(books.context, RunsQuery(1, cursor, **query))
            paged, cursor = paged + [run.session for run in page.items], page.next_cursor
        assert paged == sessions, query
    assert (shown(books, "d").expired, shown(books, "d").duration_ms) == (True, SECOND)
    assert [shown(books, name).client for name in "abc"] == [None, "codex", "gemini"]
    with pytest.raises(BrakeError, match="KEY=VALUE"):
        listed(books, tag=["main"])


def test_a_session_that_a_client_only_named_has_a_state_and_an_end(books, store_clock):
    def state():
        run = shown(books, "named")
        return run.state, run.stopped_by

    def refuse():
        books.apply([Stop(payer, books.admit(8, payer)[1], 0)])

    payer = Payer("openai", "codex", "named")
    books.cap("sess:named", total=10)
    assert books.spend(8, payer) == "ok"
    assert state() == ("running", None)
    store_clock.now += SECOND
    refuse()
    assert state() == ("stopped", "budget_exceeded")
    assert shown(books, "named").stop.command.startswith("brake raise sess:named")
    books.top_up("sess:named", 10)
    store_clock.now += SECOND
    assert state() == ("running", None)
    assert books.spend(8, payer) == "ok"
    refuse()
    last_call = store_clock.now
    store_clock.now += DAY
    found = shown(books, "named")
    assert (*state(), found.ended_at) == ("ended", "budget_exceeded", iso(last_call))
    assert (found.budget_micros, found.spent_micros, found.refused) == (20, 16, 2)
    assert listed(books, state="live") == []


def test_a_key_sees_its_own_runs_or_its_users(books, store_clock):
    def session(name, minter, parent=None):
        store_clock.now += 1
        return books.session(name, parent, parent_id=minter.id, user_name=minter.user_name)

    with books.store.write() as tx:
        laptop, ci, bos, plain, other = (
            keys.create(tx, "key", user_name=user)[0] for user in ("ana", "ana", "bo", "", "")
        )
    outer = session("outer", laptop)
    inner = session("inner", outer, outer)
    session("innermost", inner, inner)
    session("ci", ci)
    session("bos", bos)
    script = session("script", plain)
    session("step", script, script)
    store_clock.now += 1
    books.spend(1, other.payer("openai", "named"))
    books.spend(1, Payer("openai", "codex", "keyless"))
    for key in (bos, plain):  # As an older Brake allowed.
        books.spend(1, key.payer("openai", "bos_shared"))
    for key in (other, plain):
        books.spend(1, key.payer("openai", "others_shared"))
    everything = set(listed(books))
    for key, sessions, last in [
        (laptop, ["ci", "innermost", "inner", "outer"], "ci"),
        (outer, ["innermost", "inner", "outer"], "outer"),
        (inner, ["innermost", "inner"], "inner"),
        (bos, ["bos"], "bos"),
        (plain, ["step", "script"], "script"),
        (other, ["named"], "named"),
    ]:
        assert listed(books, key) == sessions
        assert shown(books, "last", key).session == last
        for hidden in everything - set(sessions):
            with pytest.raises(BrakeError, match="no run"):
                shown(books, hidden, key)
    assert listed(books, bos, user="ana") == listed(books, bos, parent="outer") == []
    end(books, laptop)
    with pytest.raises(BrakeError, match="revoked"):
        listed(books, laptop)

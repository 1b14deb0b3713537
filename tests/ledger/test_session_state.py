"""The one rule for a session's state, and the commands' answers that follow from it, on both stores."""

import pytest

from brake.admin import caps, kills, status
from brake.admin.session_state import state_of
from brake.admin.stopped_session import RaiseBy, raise_for_session
from brake.core.errors import BrakeError
from brake.core.windows import DAY, HOUR, SECOND
from brake.ledger import keys, messages, quotas, rules, runs
from brake.ledger.stops import Stop


def state(books, key, role="admin"):
    with books.store.read() as tx:
        return state_of(tx, rules.current(tx), keys.by_id(tx, key.id), role)


def refuse(books, key, micros=100, **fields):
    """As the proxy does it: the refusal is recorded."""
    _, refusal = books.admit(micros, key.payer("openai"), **fields)
    books.apply([Stop(key.payer("openai"), refusal, 0)])
    return refusal


def change(books, function, *args):
    with books.context.change("test", "") as tx:
        function(tx, *args)


def refusal_of(function, *args):
    with pytest.raises(BrakeError) as raised:
        function(*args)
    return raised.value


def test_every_cap_stops_a_session_until_it_is_raised_or_resets(books, store_clock):
    with books.store.write() as tx:
        minter, _ = keys.create(tx, "minter")
    parent = books.session("night")
    cases = [("sess:s0", "total"), ("sess:night", "total"), (f"key:{minter.id}", "month")]
    cases += [("agent:bot", "day"), ("org", "hour"), ("prov:openai", "day")]
    for number, (scope, period) in enumerate(cases):
        key = books.session(f"s{number}", parent, agent="bot", parent_id=minter.id)
        books.cap(scope, **{period: 50})
        assert state(books, key).state == "running"
        refuse(books, key)
        stop = state(books, key).stop
        assert (stop.scope, stop.period, stop.cap_micros, stop.needed_micros) == (scope, period, 50, 100)
        assert (stop.may_raise, state(books, key, "key").stop.may_raise) == (True, False)
        books.top_up(scope, 1, period)
        assert state(books, key).state == "running"
        refuse(books, key)
        store_clock.now += SECOND
        assert state(books, key).state == "stopped"
        store_clock.now += {"hour": HOUR, "day": DAY}.get(period, 31 * DAY)
        assert state(books, key).state == ("stopped" if period == "total" else "running")
        books.cap(scope, **{period: None})
        assert state(books, key).state == "running"


def test_one_providers_cap_does_not_hide_a_cap_on_the_whole_session(books):
    key = books.session("s")
    for scope, micros in (("sess:s", 50), ("prov:openai", 5)):
        books.cap(scope, total=micros)
        assert refuse(books, key).fields["scope"] == scope
    assert state(books, key).stop.scope == "sess:s"
    books.top_up("sess:s", 100)
    assert state(books, key).stop.scope == "prov:openai"


def test_a_stop_outlasts_the_session_unless_it_was_lifted_and_the_session_went_on(books, store_clock):
    found = {}
    for name in ("raised", "small_call", "raised_and_went_on", "child_went_on"):
        key = books.session(name)
        books.cap(f"sess:{name}", total=50)
        refuse(books, key)
        store_clock.now += SECOND
        if name != "small_call":
            books.top_up(f"sess:{name}", 1000)
        if name != "raised":
            caller = books.session("child", key) if name == "child_went_on" else key
            assert books.spend(10, caller.payer("openai")) == "ok"
        assert state(books, key).state == "running"
        change(books, keys.revoke, key.id)
        found[name] = state(books, key).stopped_by
    assert [name for name, stop in found.items() if stop] == ["raised", "small_call"]
    assert found["raised"].advice.endswith("The cap does not reset.")


def test_kills_loops_and_quotas_stand_until_they_are_lifted(books, store_clock):
    key = books.session("s", agent="bot", quota_percent=80, loop_rule='{"identical": 1}')
    books.kill("agent:bot")
    assert state(books, key).stop.command == "brake resume agent:bot"
    assert (
        "waits for the kill of agent bot" in refusal_of(raise_for_session, books.context, RaiseBy(1)).message
    )
    books.resume("agent:bot")

    books.spend(1, key.payer("openai"), fingerprint=7)
    refuse(books, key, fingerprint=7)
    assert state(books, key).stop.command == "brake resume sess:s"
    store_clock.now += HOUR
    assert state(books, key).state == "running"

    for is_early in (False, True):
        resets_at = store_clock.now + HOUR
        books.apply([Stop(key.payer("openai"), messages.quota_reached("openai", "5h", 85, resets_at, 80), 0)])
        store_clock.now += SECOND
        change(books, quotas.record, "openai", [quotas.Reading(1, "5h", 8_500, resets_at)], store_clock.now)
        stop = state(books, key).stop
        assert (stop.type, stop.period, stop.command, stop.may_raise) == ("quota_reached", "5h", None, False)
        store_clock.now += SECOND if is_early else HOUR
        if is_early:
            change(books, quotas.record, "openai", [quotas.Reading(1, "5h", 0, resets_at)], store_clock.now)
        assert state(books, key).state == "running"


def test_a_pause_is_timed_and_ends_with_its_process_or_its_key(books, store_clock):
    owned = books.session("owned", owner=books.owner)
    brief = books.session("brief", expires_at=store_clock.now + 90 * SECOND)
    for key in (owned, brief):
        change(books, runs.pause, key.session, "a raise")
    store_clock.now += 60 * SECOND
    listed = status.status(books.context, status.StatusQuery()).sessions
    assert [(each.state, each.paused_seconds) for each in listed] == [("paused", 60)] * 2
    books.crash()
    store_clock.now += HOUR
    ended = [state(books, key) for key in (owned, brief)]
    assert [(each.state, each.expired, each.paused_seconds) for each in ended] == [
        ("ended", False, 60),
        ("ended", True, 90),
    ]
    assert status.status(books.context, status.StatusQuery()).sessions == []
    assert "--ttl" in books.admit(1, brief.payer("openai"))[1].message


def test_nothing_is_done_to_what_can_no_longer_spend(books, store_clock):
    over, late = books.session("over"), books.session("late", expires_at=store_clock.now + SECOND)
    with books.store.write() as tx:
        revoked, _ = keys.create(tx, "revoked")
        expired, _ = keys.create(tx, "expired", expires_at=tx.now + SECOND)
    facts = {"sess:over": "has ended,", f"key:{over.id}": "has ended,", "sess:late": "has ended at its --ttl"}
    facts |= {f"key:{revoked.id}": "has been revoked", f"key:{expired.id}": "has expired"}
    for scope in facts:
        books.cap(scope, total=5)
    books.kill(late.session_scope.text)
    for key in (over, revoked):
        change(books, keys.revoke, key.id)
    store_clock.now += SECOND
    lifted = kills.resume(books.context, kills.Target("sess:late"))
    assert (lifted.lifted, lifted.killed, "will not go on" in lifted.note) == (True, [], True)
    before = books.rows("SELECT COUNT(*) FROM audit")
    for scope, fact in facts.items():
        for attempt in (
            (books.top_up, scope, 1),
            (books.kill, scope),
            (books.resume, scope),
            (kills.reset_circuit, books.context, scope),
            (caps.set_caps, books.context, caps.CapChange(scope, total=caps.Amount(9))),
        ):
            refusal = refusal_of(*attempt)
            assert (refusal.kind, fact in refusal.message) == ("conflict", True), refusal.message
    assert books.rows("SELECT COUNT(*) FROM audit") == before


def test_a_raise_with_no_scope_takes_only_the_cap_that_refused(books):
    parent = books.session("night", agent="bot")
    child = books.session("task", parent, agent="bot")
    books.cap("agent:bot", day=50, month=5000)
    assert "No live session" in refusal_of(raise_for_session, books.context, RaiseBy(1)).message
    for key in (parent, child):
        refuse(books, key)
    assert [each.session_id for each in status.status(books.context, status.StatusQuery()).sessions] == [
        "night"
    ]
    assert raise_for_session(books.context, RaiseBy(7)).session.session_id == "night"
    assert [books.balance("agent:bot", period).hard for period in ("day", "month")] == [57, 5000]

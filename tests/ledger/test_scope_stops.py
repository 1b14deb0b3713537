"""What admins and sessions are told of caps and kills by project, person, coding agent and model."""

import pytest
from msgspec.structs import replace

from brake.admin import caps, kills, status
from brake.admin.me import me
from brake.admin.operation import Actor, Nothing
from brake.admin.stopped_session import RaiseBy, raise_for_session
from brake.core.errors import BrakeError
from brake.core.scopes import ALL_TRAFFIC, Payer, Scope
from brake.core.windows import DAY, SECOND
from brake.ledger.queries.caps import fullest
from brake.ledger.stops import Stop
from brake.session.wrap_up_notice import notice_for

OPUS = "model:claude-opus-*"
KINDS = ["project:my app", "user:ann", "agent:claude", OPUS]
IN_ALL_KINDS = {
    "payer": Payer("p", "cli", client="claude", project="my app", user_name="ann"),
    "model": "claude-opus-5",
}


def me_of(books, key):
    return me(replace(books.context, actor=Actor("k", "key", key)), Nothing())


def refuse(books, key):
    payer = key.payer("p", client="claude")
    _, refusal = books.admit(100, payer, model="claude-opus-5")
    books.apply([Stop(payer, refusal, 0)])
    return refusal


@pytest.mark.parametrize("scope", KINDS)
def test_a_session_is_stopped_until_a_raise_monday_or_a_resume(books, store_clock, scope):
    parent = books.session("night", agent="cli", client="claude", project="my app", user_name="ann")
    child = books.session("task", parent, agent="cli")
    books.cap(scope, week=50)
    refuse(books, child)
    for found in (me_of(books, parent), me_of(books, child)):
        assert (found.session.stop.scope, found.session.stop.resets_at) == (scope, "2026-06-22T00:00:00.000Z")
        assert (found.stopped, found.unused) == (scope != OPUS, [])
        assert scope in [cap.scope for cap in found.scopes]
    assert [
        each.session_id for each in status.status(books.context, status.StatusQuery([scope])).sessions
    ] == ["night"]
    (raised,) = raise_for_session(books.context, RaiseBy(10)).items
    assert (raised.scope, raised.hard, me_of(books, parent).session.state) == (scope, 60, "running")
    refuse(books, child)
    store_clock.now += 6 * DAY + DAY // 2 - SECOND
    assert me_of(books, parent).session.state == "stopped"
    store_clock.now += SECOND
    assert (me_of(books, parent).session.state, books.balance(scope, "week").hard) == ("running", 50)

    books.kill(scope)
    found = me_of(books, parent)
    assert (found.killed_in_part if scope == OPUS else found.killed) == [scope]
    assert found.session.stop.type == "killed"
    idle = books.session("idle", client="claude", project="my app", user_name="ann")
    assert me_of(books, idle).session.state == ("running" if scope == OPUS else "stopped")
    assert refuse(books, child).kind == me_of(books, parent).session.stop.type == "killed"
    books.resume(scope)
    assert me_of(books, parent).session.state == "running"


def test_a_models_cap_tells_only_the_sessions_that_call_it_to_wrap_up(books):
    books.cap(OPUS, week=100)
    for name, model, is_told in (("a", "claude-opus-5", True), ("b", "gpt-5", False)):
        key = books.session(name)
        at_start = me_of(books, key)
        books.spend(90, key.payer("p"), model=model)
        books.cap(OPUS, week=90)
        assert (OPUS in notice_for(at_start, me_of(books, key), 80)) is is_told


def test_a_scope_that_nothing_has_used_is_accepted_with_the_nearest_one(books):
    def note(scope):
        return caps.set_caps(books.context, caps.CapChange(scope, week=caps.Amount(1000))).note or ""

    assert note("project:shop") == "No call has come under project:shop yet. Check its spelling."
    books.session("night", agent="cli", project="café", user_name="bob")
    books.session("day", project="my app", user_name="ann")
    books.spend(1, **IN_ALL_KINDS)
    for typed, meant in {
        "project:My-App": "project:my app",
        "user:anne": "user:ann",
        "agent:codx": "agent:codex",
        "sess:nite": "sess:night",
        "model:opus": "model:claude-opus-5",
    }.items():
        assert note(typed).endswith(f"The nearest known one is {meant}.")
        assert kills.kill(books.context, kills.Target(typed)).warnings == [note(typed)]
        assert books.balance(typed, "week").hard == 1000
    assert {note(scope) for scope in (*KINDS, "org", "user:bob", "project:cafe\u0301 ")} == {""}
    assert books.balance("project:café", "week").hard == 1000
    for name in ("é" * 65, "a\nb", "\udcff", " "):
        with pytest.raises(BrakeError, match=r"bytes of text|control characters"):
            note(f"project:{name}")


def test_the_fullest_caps_include_those_that_no_call_has_met(books):
    books.cap("agent:a", day=100)
    books.spend(99, Payer("p", "a"))
    books.spend(665, **IN_ALL_KINDS)
    for number, scope in enumerate(KINDS):
        books.cap(scope, week=100 + number)
    books.cap("agent:barred", total=0)
    books.cap("agent:0", day=1)
    with books.store.read() as tx:
        assert fullest(tx, ALL_TRAFFIC, 6) == ([*map(Scope.of, [*KINDS, "agent:barred", "agent:a"])], 7)


def test_verify_catches_a_tampered_counter_of_each_kind(books):
    for scope in KINDS:
        books.cap(scope, week=100)
    books.spend(10, **IN_ALL_KINDS)
    books.admit(20, **IN_ALL_KINDS)
    for scope in KINDS:
        for column in ("spent", "held"):
            for by, wrong in ((-1, 1), (1, 0)):
                with books.store.write() as tx:
                    tx.run(f"UPDATE counters SET {column} = {column} + ? WHERE scope = ?", (by, scope))
                assert [f"week counter of {scope} " in each for each in books.problems()] == [True] * wrong

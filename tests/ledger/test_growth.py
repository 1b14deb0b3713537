"""What reports read as a ledger grows, in SQLite's own steps, which are exact."""

from contextlib import closing

from msgspec.structs import replace

from brake.admin import runs, runs_receipt
from brake.admin.operation import Actor
from brake.core.scopes import Payer
from brake.ledger import keys
from brake.ledger.stores.sqlite import SqliteStore
from tests.ledger.books import Books
from tests.support import crowd


def listed(context, **filters):
    return [run.session for run in runs.list_runs(context, runs.RunsQuery(3, **filters)).items]


def as_key(books, key_id):
    with books.store.read() as tx:
        return replace(books.context, actor=Actor(key_id, "key", keys.by_id(tx, key_id)))


def test_lists_of_runs_and_a_receipt_take_no_more_steps_among_ten_times_the_runs(tmp_path, store_clock):
    def steps(count):
        with closing(SqliteStore(tmp_path / f"{count}.db", store_clock)) as store:
            books, taken = Books(store), []
            crowd.runs(store, count)
            admin, minter, newest = books.context, as_key(books, crowd.MINTER), ["run0", "run1", "run2"]
            store._cursor().connection.set_progress_handler(lambda: bool(taken.append(1)), 100)
            assert listed(admin) == listed(minter) == listed(admin, state="ended") == newest
            assert listed(admin, tag=["branch=main"], agent="agent1") == ["run1", "run9", "run17"]
            assert listed(admin, agent="nobody") == listed(admin, tag=["branch=other"]) == []
            assert listed(minter, state="live") == listed(admin, state="paused") == []
            for asked in ("last", "run0"):
                assert runs_receipt.show_run(minter, runs_receipt.RunId(asked)).spent_micros == 20_000
            return len(taken)

    assert steps(1000) <= 1.1 * steps(100)


def test_a_run_is_found_by_each_agent_in_it_and_by_the_keys_above_it(books, store_clock):
    with books.store.write() as tx:
        minter, other = (keys.create(tx, name, can_mint=1)[0] for name in "ab")
    outer = books.session("outer", agent="nightly", client="claude", parent_id=minter.id)
    store_clock.now += 1
    inner = books.session("inner", outer, parent_id=outer.id)
    books.spend(1, inner.payer("openai", client="codex"))
    store_clock.now += 1
    books.spend(1, Payer("openai", "bot", "named", other.id, client="codex"))
    found = [listed(books.context, agent=name) for name in ("nightly", "claude", "codex", "bot")]
    assert found == [["outer"], ["outer"], ["named", "inner"], ["named"]]
    seen = [listed(as_key(books, key.id)) for key in (minter, inner, other)]
    assert seen == [["inner", "outer"], ["inner"], ["named"]]
    assert listed(books.context, state="ended") == []
    with books.store.write() as tx:
        tx.run("UPDATE keys SET expires_at = ? WHERE id = ?", (tx.now, minter.id))
    assert listed(books.context, state="ended") == ["inner", "outer"]

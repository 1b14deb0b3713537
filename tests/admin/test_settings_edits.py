"""Operations that rewrite the settings file lose no edit, and record none that was not made."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from brake.ledger import rules
from brake.ledger.stores.sqlite import SqliteStore
from brake.policy.adoption import adopt
from brake.policy.settings import file


def set_price(api, name):
    return api.send("PUT", "/v1/prices", {"name": name, "price": {"input": 1, "output": 2}})


def test_prices_that_are_set_at_once_are_all_kept(brake, api):
    names = [f"openai/mine-{number}" for number in range(8)]
    with ThreadPoolExecutor(len(names)) as pool:
        assert {reply.status for reply in pool.map(lambda name: set_price(api, name), names)} == {200}
    assert set(names) <= set(json.loads(brake.settings_path.read_text())["prices"])


def test_caps_that_are_set_at_once_are_both_kept(brake, api):
    def set_cap(period, usd):
        return api.send("PUT", "/v1/caps/org", {period: {"hard": usd * 1_000_000}, "inSettings": True}).status

    with ThreadPoolExecutor(2) as pool:
        for usd in (9, 8, 7, 6, 5):
            assert list(pool.map(set_cap, ("day", "hour"), (usd, usd))) == [200, 200]
            budget = json.loads(brake.settings_path.read_text())["budget"]
            assert (budget["dailyUsd"], budget["hourlyUsd"]) == (usd, usd)


def test_a_process_that_read_the_file_before_an_edit_does_not_undo_it(brake):
    brake.ok("cap", "set", "--day", "50")
    read_earlier = file.load(brake.settings_path)
    brake.ok("cap", "set", "--day", "5")
    with closing(SqliteStore(brake.ledger_path)) as store:
        adopt(store, brake.settings_path, read_earlier)
        with store.read() as tx:
            assert rules.current(tx).policy.budget.day == 5_000_000_000


def test_a_file_that_cannot_be_written_is_named_and_no_change_is_recorded(brake, api):
    # Root can write anywhere, but the draft of a file with so long a name cannot be made.
    unwritable = brake.root / ("s" * 255)
    brake.settings_path.rename(unwritable)
    brake.settings_path.symlink_to(unwritable)
    refused = set_price(api, "openai/mine")
    assert f"{brake.settings_path} cannot be written: File name too long" in refused.json["message"]
    assert "price.set" not in [event["action"] for event in api.send("GET", "/v1/events").json["items"]]

"""What any release stored opens whole. `formats` has a ledger in each format, all with the same contents."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from brake.ledger import migrations
from brake.ledger.stores.sqlite import SqliteStore
from tests.ledger.formats.contents import MASTER_KEY, STORED_KEY
from tests.postgres.grace import wait_out_grace
from tests.support.client import OK, STANDARD, STANDARD_MICROS, bearer, call, get

FORMATS = Path(__file__).parent / "formats"
ALL_TIME = ("--last", "30000d")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("version", range(1, migrations.LATEST + 1))
def test_a_stored_ledger_opens_whole(request, brake, provider, version, kind):
    dump = (FORMATS / f"{version}.sql").read_text()
    dump += (
        "UPDATE keys SET revoked = 1 WHERE session <> '';"  # Its session has ended, whatever today's date.
    )
    key, admin_token = re.findall(r"^-- Its made-up .* is (\w+)$", dump, re.M)
    brake.env["BRAKE_MASTER_KEY"] = MASTER_KEY
    if kind == "sqlite":
        brake.ledger_path.parent.mkdir(parents=True)
        with closing(sqlite3.connect(brake.ledger_path)) as ledger:
            ledger.executescript(f"PRAGMA journal_mode = WAL; BEGIN; {dump} COMMIT;")
    else:
        postgres = request.getfixturevalue("postgres")
        database = postgres.new_database()
        postgres.sql(dump.replace(" WITHOUT ROWID", ""), database)
        postgres.sql("UPDATE owners SET seen_at = 0", database)
        wait_out_grace(postgres)
        brake.env["BRAKE_DATABASE_URL"] = postgres.url(database)

    org, status = brake.json("org"), brake.json("status")
    assert (org["timeZone"], org["loop"]["identical"], status["killed"]) == (
        "Europe/Sofia",
        7,
        ["prov:gemini"],
    )
    caps = {(cap["scope"].partition(":")[0], cap["period"]): cap["hard"] for cap in status["scopes"]}
    assert caps.items() >= {("org", "day"): 50_000_000, ("key", "total"): 1_500_000}.items()
    assert [row["costMicros"] for row in brake.calls() if not row["estimated"]] == [STANDARD_MICROS] * 2
    assert brake.json("spend", *ALL_TIME)["totalMicros"] >= 2 * STANDARD_MICROS
    assert [event["reason"] for event in brake.json("kills", *ALL_TIME)["events"]] == [
        "manual",
        "cap_exceeded",
    ]
    assert [hook["name"] for hook in brake.json("webhooks", "list")["items"]] == ["ops"]
    assert [api["id"] for api in brake.json("custom-apis", "list")["items"]] == ["acme"]
    brake.ok("verify")
    (run,), receipt = brake.json("sessions")["items"], brake.json("sessions", "show", "last")
    known = {"agent": "bot", "budgetMicros": 20_000, "spentMicros": STANDARD_MICROS, "calls": 1}
    assert run.items() >= known.items()
    assert (run["refused"], run["session"]) == (1, receipt["session"])
    assert (run["state"], run["stoppedBy"]) == ("ended", "budget_exceeded")
    for parts in ("byModel", "byConversation", "bySubagent", "dearestCalls"):
        assert [part["costMicros"] for part in receipt[parts]] == [STANDARD_MICROS]

    provider.script = STANDARD
    server = brake.start(env={"ANTHROPIC_API_KEY": ""})
    assert call(server.url, key=key).outcome == OK
    assert provider.calls[0].key == STORED_KEY
    assert get(server.api_url, "/v1/keys", bearer(admin_token)).json["items"][0]["name"] == "nightly"
    total = brake.json("status", env={"BRAKE_KEY": key})["scopes"][0]
    assert total["spent"] + total["held"] > 4 * STANDARD_MICROS  # With the call that was in flight.


def test_the_migrations_still_make_what_the_latest_format_stored(tmp_path):
    """A released format never changes. After amending an unreleased one, run scripts/format-fixture."""

    def tables(ledger):
        with closing(ledger):
            return sorted(
                " ".join(sql.split()) for (sql,) in ledger.execute("SELECT sql FROM sqlite_master") if sql
            )

    SqliteStore(tmp_path / "ledger.db").close()
    stored = sqlite3.connect(":memory:")
    stored.executescript((FORMATS / f"{migrations.LATEST}.sql").read_text())
    assert tables(sqlite3.connect(tmp_path / "ledger.db")) == tables(stored)

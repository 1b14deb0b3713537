"""The SQL of the admin operations runs on PostgreSQL."""

from contextlib import closing

from msgspec import to_builtins
from msgspec.structs import fields, replace

from brake.admin.operation import Actor
from brake.admin.registry import OPERATIONS
from brake.core.scopes import Payer
from brake.ledger import keys, upkeep
from brake.ledger.stores.postgres import PostgresStore
from tests.ledger.books import Books
from tests.support.receiver import Receiver

BY_ROUTE = {f"{operation.method} {operation.path}": operation for operation in OPERATIONS}


def test_the_operations_run_over_a_ledger_with_something_in_it(url, tmp_path, monkeypatch):
    monkeypatch.setenv("BRAKE_HOME", str(tmp_path))
    with closing(PostgresStore(url)) as store, Receiver() as receiver:
        books = Books(store)
        admin = replace(books.context, settings_path=tmp_path / "settings.json")

        def call(route, context=admin, **values):
            return to_builtins(BY_ROUTE[route].run(context, values))

        key = call("POST /v1/keys", name="ci", agentId="ci", canMintSessions=True, dayMicros=9000)["id"]
        session = call("POST /v1/sessions", budgetMicros=5000, dayBudgetMicros=8000, parentKeyId=key)
        payer = Payer("openai", "ci", session["sessionId"], session["keyId"], key)
        assert [books.spend(1000, payer) for _ in range(3)] == ["ok"] * 3
        books.admit(500, payer)
        token = call("POST /v1/tokens", role="viewer")["id"]
        call("POST /v1/tokens", role="viewer")
        credential = call("POST /v1/providers/credentials", provider="openai", secret="sk-made-up-key")["id"]
        hook = call("POST /v1/webhooks", url=f"http://{receiver.address}/hook")["id"]
        for action in ("secret", "test"):
            call(f"POST /v1/webhooks/{{id}}/{action}", id=hook)
        call("PUT /v1/org", timeZone="Asia/Kolkata")
        call("PUT /v1/prices", name="openai/mine", price={"input": 1, "output": 2})
        call("PUT /v1/caps/{scope}", scope="org", month={"hard": 10_000})
        call("POST /v1/caps/{scope}/raise", scope="org", byMicros=1)
        call("POST /v1/kill", target="agent:ci", reason="why\0not")
        call("POST /control/kill", all=True)

        with store.read() as tx:
            holder = replace(admin, actor=Actor(key, "key", keys.by_id(tx, key)))
        for route, operation in BY_ROUTE.items():
            if operation.method == "GET" and not operation.path_fields:
                context = admin if "admin" in operation.roles else holder
                paged = any(field.name == "cursor" for field in fields(operation.input))
                first = call(route, context, **{"limit": 1} if paged else {})
                if cursor := first.get("nextCursor"):
                    assert call(route, context, limit=1, cursor=cursor) != first, route
        who = {"agent": "ci", "session": payer.session, "key": key, "provider": "openai", "model": "model"}
        for group in ("day", *who):
            for more in ({}, who):
                assert call("GET /v1/spend", groupBy=group, **more)["totalMicros"] == 3000
        assert len(call("GET /v1/calls", **who)["items"]) == 3
        assert "items" in call("GET /v1/webhooks/{id}/deliveries", id=hook)
        assert call("GET /v1/keys/{id}", id=key)["id"] == key

        call("POST /control/resume")
        call("POST /v1/unkill", target="agent:ci")
        call("POST /v1/keys/{id}/resume", id=key)
        call("DELETE /v1/caps/{scope}", scope="org")
        assert call("DELETE /v1/sessions/{keyId}", keyId=payer.key_id)["spentMicros"] >= 3000
        for what, name in (
            ("keys", key),
            ("tokens", token),
            ("providers/credentials", credential),
            ("webhooks", hook),
        ):
            call(f"DELETE /v1/{what}/{{id}}", id=name)
        with store.write() as tx:
            upkeep.clear_loops(tx)
            upkeep.clear_history(tx)
        assert call("GET /v1/verify")["problems"] == []

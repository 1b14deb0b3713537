"""What every stored ledger here contains. As a script, it rewrites the file of the unreleased format."""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from brake.ledger.migrations import LATEST
from tests.support import release
from tests.support.client import OK, STANDARD, bearer, call, model_call, post, standard
from tests.support.fake_provider import FakeProvider, Gate
from tests.support.harness import Brake
from tests.support.waiting import wait_until

MASTER_KEY = "made-up-master-key-for-fixtures"
STORED_KEY = "sk-ant-made-up-stored-in-format-1"
ACME = {
    "id": "acme",
    "origin": "https://api.acme.example",
    "auth": {"type": "none"},
    "routes": [{"method": "GET", "path": "/v1/*", "pricing": {"model": "perRequest", "usd": "0.002"}}],
}


def fill(brake, provider, webhook_url):
    """Uses every table. Returns the server, which has a call in flight, and the secrets that it takes."""
    brake.ok("org", "set", "--time-zone", "Europe/Sofia", "--identical", 7)
    brake.ok("cap", "set", "--day", 50)
    brake.ok("credentials", "add", "anthropic", input=STORED_KEY)
    admin_token = brake.json("tokens", "create", "--role", "admin")["token"]
    server = brake.start(env={"ANTHROPIC_API_KEY": ""})

    def admin(path, body, token=admin_token):
        reply = post(server.api_url, path, body, bearer(token) | {"Content-Type": "application/json"})
        assert reply.status < 300, reply
        return reply.json

    key = brake.json(
        "keys", "create", "--name", "nightly", "--agent", "bot", "--total", 1, "--can-mint-sessions"
    )
    brake.ok("raise", f"key:{key['id']}", "--by", "0.50")
    brake.ok("custom-apis", "add", "-", input=json.dumps(ACME))
    session = admin("/v1/sessions", {"budgetMicros": 20_000}, key["token"])
    provider.script = STANDARD
    outcomes = [call(server.url, key=session["token"]).outcome for _ in range(2)]
    assert outcomes == [OK, (402, "budget_exceeded")]
    assert call(server.url, "chat", key=key["token"]).outcome == OK
    admin("/v1/kill", {"target": "prov:gemini", "reason": "kept on purpose"})
    brake.ok("webhooks", "add", webhook_url, "--name", "ops")
    provider.script = standard(gate=Gate())
    server.in_flight = model_call(server.url, key=key["token"]).begin()
    wait_until(lambda: len(provider.calls) == 3, "the last call to be in flight")
    return server, {"key": key["token"], "session": session["token"], "admin": admin_token}


def dump():
    with tempfile.TemporaryDirectory() as root, FakeProvider() as provider:
        with closing(Brake(Path(root), provider)) as brake:
            brake.env |= {"BRAKE_MASTER_KEY": MASTER_KEY, "USER": "admin"}
            _, secrets = fill(brake, provider, "http://127.0.0.1:9/hook")
        with closing(sqlite3.connect(brake.ledger_path)) as ledger:
            statements = "\n".join(list(ledger.iterdump())[1:-1]).replace(str(brake.home), "/home/user")
    return (
        f"-- A ledger in format {LATEST}, as a server left it when it was killed with a call in flight.\n"
        f"-- Its made-up key is {secrets['key']}\n-- Its made-up admin token is {secrets['admin']}\n"
        f"{statements}\n"
    )


if __name__ == "__main__":
    if LATEST <= release.FORMAT:
        raise SystemExit(f"Format {LATEST} has been released, so its file never changes.")
    Path(__file__).with_name(f"{LATEST}.sql").write_text(dump())

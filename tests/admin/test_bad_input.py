import subprocess
import sys
from pathlib import Path

from tests.support.needs import require_offline

BAD = [
    ("POST", "/v1/keys", {}, "name"),
    ("POST", "/v1/keys", {"name": "k", "agentId": "no spaces"}, "agentId"),
    ("POST", "/v1/keys", {"name": "k", "expiresAt": "2001-01-01T00:00:00Z"}, "expiresAt"),
    ("POST", "/v1/keys", {"name": "k", "credentials": {"openai": "cred_none"}}, "credentials"),
    ("POST", "/v1/keys", b"{not json", "body"),
    ("POST", "/v1/keys", b"[" * 100_000, "body"),
    ("PUT", "/v1/caps/org", {"day": {"hard": -1}}, "day.hard"),
    ("PUT", "/v1/caps/org", {"day": {"hard": 1.5}}, "day.hard"),
    ("PUT", "/v1/caps/org", {"day": {"hard": 10**30}}, "day.hard"),
    ("PUT", "/v1/caps/org", {"dya": {"hard": 1}}, "dya"),
    ("PUT", "/v1/caps/team:a", {"day": {"hard": 1}}, "scope"),
    ("PUT", "/v1/org", {"timeZone": "../../etc/passwd"}, "timeZone"),
    ("PUT", "/v1/org", {"loop": {"identical": 0}}, "loop.identical"),
    ("POST", "/v1/kill", {"target": "agent:a\x00"}, "target"),
    ("POST", "/v1/sessions", {}, "parentKeyId"),
    ("POST", "/v1/providers/credentials", {"provider": "nobody", "secret": "x"}, "provider"),
    ("POST", "/v1/providers/credentials", {"provider": "openai", "secret": "a\r\nb: c"}, "secret"),
    ("GET", "/v1/spend?groupBy=cost;DROP", None, "groupBy"),
    ("GET", "/v1/calls?cursor=x", None, "cursor"),
    ("GET", "/control/kills?since=yesterday", None, "since"),
]


def test_bad_input_is_a_400_that_names_the_field(api):
    replies = [api.send(method, path, body) for method, path, body, _ in BAD]
    assert [(reply.status, reply.json.get("field")) for reply in replies] == [(400, bad[3]) for bad in BAD]
    assert api.send("GET", "/v1/events").json["items"][0]["action"] == "token.create"


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_document(brake, api):
    require_offline()  # It makes up webhook addresses.
    command = [Path(sys.executable).parent / "schemathesis", "run", f"{api.server.api_url}/v1/openapi.json"]
    command += ["--header", f"Authorization: Bearer {api.token}", "--seed", "1", "--max-examples", "8"]
    command += ["--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"]
    command += ["--exclude-name", "DELETE /v1/tokens/{id}", "--generation-database", "none", "--no-color"]
    result = subprocess.run(command, env=brake.env, cwd=brake.cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr

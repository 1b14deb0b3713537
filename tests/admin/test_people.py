"""Several people on one server: what each is charged, can see and can change."""

import csv
import io

import pytest

from tests.admin.conftest import AdminApi
from tests.support.client import STANDARD, STANDARD_MICROS, call

FORMULA = "=dev-b, \"the\" <b>'second'"


@pytest.fixture(params=["sqlite", "postgres"])
def team(request, brake, provider):
    if request.param == "postgres":
        postgres = request.getfixturevalue("postgres")
        brake.env["BRAKE_DATABASE_URL"] = postgres.url(postgres.new_database())
        brake.env["BRAKE_MASTER_KEY"] = "ab" * 32
    provider.script = STANDARD
    return AdminApi(brake, brake.start())


def minter(api, **fields):
    return api.key(canMintSessions=True, dayMicros=50_000_000, **fields)


def mint(api, key, **fields):
    return api.make("/v1/sessions", fields, key["token"])


def spends(api, key, **headers):
    return call(api.server.url, key=key["token"], headers=headers).status == 200


def calls_by(api, group, key=None, query=""):
    items = api.send("GET", f"/v1/spend?groupBy={group}&{query}", secret=key and key["token"]).json["items"]
    assert all(item["costMicros"] == item["requests"] * STANDARD_MICROS for item in items)
    return {(item["tags"][group[4:]] if "tags" in item else item[group]): item["requests"] for item in items}


def test_reports_name_people_and_a_key_reads_only_its_own(team, brake):
    laptop, script = minter(team, name="laptop", user=" dev-a "), team.key(name="script", user="dev-a")
    other, ci = minter(team, name="+desk", user=FORMULA), minter(team, name="ci")
    first = mint(team, laptop, project="shop", tags={"ticket": "7"})
    second, build = mint(team, other, project="shop", tags={"ticket": "8"}), mint(team, ci, project="site")
    child = team.make(f"/v1/sessions/{build['keyId']}/children", {}, build["token"])
    assert all(spends(team, key) for key in (first, first, script, second, build, child))

    assert calls_by(team, "user") == {"dev-a": 3, FORMULA: 1, None: 2}
    assert calls_by(team, "project") == {"shop": 3, "site": 2, None: 1}
    assert calls_by(team, "tag:ticket") == {"7": 2, "8": 1, None: 3}
    assert calls_by(team, "user", query="tag=ticket%3D8&project=shop") == {FORMULA: 1}
    assert calls_by(team, "key") == {laptop["id"]: 2, script["id"]: 1, other["id"]: 1, ci["id"]: 2}

    assert calls_by(team, "key", script) == {laptop["id"]: 2, script["id"]: 1}
    assert calls_by(team, "model", ci) == {"test-model": 2}
    assert calls_by(team, "session", first) == {first["sessionId"]: 2}
    for others in ("user=dev-a", f"key={laptop['id']}", f"session={first['sessionId']}", "tag=ticket%3D7"):
        assert len(team.send("GET", f"/v1/calls?{others}").json["items"]) >= 2
        for key in (other, ci, second):
            assert calls_by(team, "day", key, others) == {}
            assert team.send("GET", f"/v1/calls?{others}", secret=key["token"]).json["items"] == []
    for bad in ("groupBy=tag:", "groupBy=person", "tag=ticket", "tag=a%3D1&tag=a%3D2"):
        assert team.send("GET", f"/v1/spend?{bad}").status == 400
    for name in (" ", "a\nb", "é" * 65):
        assert team.send("POST", "/v1/keys", {"name": "bad", "user": name}).json["field"] == "user"

    away = {"BRAKE_API_URL": team.server.api_url, "BRAKE_KEY": other["token"], "HOME": str(brake.cwd)}
    text = brake.ok("spend", "--by", "key", "--by", "tag:ticket", "--tag", "ticket=8", "--csv", env=away)
    (row,) = csv.DictReader(io.StringIO(text))
    assert (row["keyName"], row["user"], row["tag:ticket"]) == ("'+desk", f"'{FORMULA}", "8")
    _, line = brake.ok("calls", env=away).splitlines()
    assert "+desk" in line and FORMULA in line and "shop" in line
    with_a_token = brake.ok("spend", "--by", "key", env=away | {"BRAKE_ADMIN_TOKEN": team.token})
    assert [laptop["id"], "laptop", "dev-a"] in [line.split()[:3] for line in with_a_token.splitlines()]


def caps(api, key=None):
    found = api.send("GET", "/v1/me" if key else "/v1/status", secret=key and key["token"]).json["scopes"]
    return {(each["scope"], each["period"]): (each["hard"], each["spent"]) for each in found}


def set_cap(api, scope, **micros):
    body = {period: None if amount is None else {"hard": amount} for period, amount in micros.items()}
    assert api.send("PUT", f"/v1/caps/{scope}", body).status == 200


def test_each_user_has_the_agents_day_cap_to_themselves(team):
    dev_a, dev_b = minter(team, user="dev-a"), minter(team, user="dev-b")
    one, two = minter(team), minter(team)
    assert [key["warnings"] for key in (dev_a, dev_b)] == [[], []]
    assert "share one day cap" in two["warnings"][0] and "--user" in two["warnings"][0]
    a = mint(team, dev_a, dayBudgetMicros=20_000)
    assert [spends(team, a), spends(team, a)] == [True, False]
    b, shared = mint(team, dev_b), mint(team, one, dayBudgetMicros=0)
    assert spends(team, b) and spends(team, mint(team, two)) and not spends(team, shared)
    assert caps(team)["agent:cli", "day"] == (20_000_000, STANDARD_MICROS)
    assert caps(team, a)["agent:cli@dev-a", "day"] == (20_000, STANDARD_MICROS)
    assert ("agent:cli", "day") not in caps(team, a)
    assert mint(team, dev_a, dayBudgetMicros=9_000_000)["dayBudgetMicros"] == 20_000
    assert team.send("POST", "/v1/caps/agent:cli@dev-a/raise", {"byMicros": 1_000_000}).status == 200
    assert spends(team, a)

    # An admin's day cap on the agent is each person's, unless they were given their own.
    set_cap(team, "agent:cli@dev-b", day=5_000_000)
    set_cap(team, "agent:cli", day=0)
    assert [spends(team, each) for each in (a, mint(team, dev_a), b)] == [False, False, True]
    assert caps(team)["agent:cli", "day"] == (0, STANDARD_MICROS)
    # Its other caps and its kill cover everyone together.
    set_cap(team, "agent:cli", month=5 * STANDARD_MICROS)
    assert not spends(team, b) and caps(team, b)["agent:cli", "month"][1] == 5 * STANDARD_MICROS
    set_cap(team, "agent:cli", day=None, month=None)
    team.send("POST", "/v1/kill", {"target": "agent:cli"})
    assert not spends(team, b)
    team.send("POST", "/v1/unkill", {"target": "agent:cli"})

    assert all(spends(team, mint(team, key)) for key in (dev_a, one))
    assert [scope for scope, _ in caps(team) if scope.startswith("agent:")] == ["agent:cli@dev-b"]
    assert team.send("GET", "/v1/verify").json["problems"] == []


def test_a_key_neither_sets_nor_spends_anothers_cap(team):
    nightly, plain, dev_a = team.key(agentId="nightly"), minter(team), minter(team, user="dev-a")
    for key in (plain, dev_a):
        session = mint(team, key, agentId="nightly", dayBudgetMicros=0)
        team.make(f"/v1/sessions/{session['keyId']}/children", {"agentId": "nightly"}, session["token"])
        assert not spends(team, session) and spends(team, nightly)
    mint(team, plain, agentId="claude", dayBudgetMicros=0)
    assert spends(team, nightly, **{"user-agent": "claude-cli/2.0.0"})
    assert not {"agent:nightly", "agent:claude"} & {scope for scope, _ in caps(team)}
    set_cap(team, "agent:nightly", day=1_000_000, month=2_000_000)
    for key in (plain, dev_a):
        refused = team.send("POST", "/v1/sessions", {"agentId": "nightly"}, key["token"])
        assert refused.status == 403 and "belongs to another key" in refused.text
    assert team.send("POST", "/v1/sessions", {"agentId": "cli@dev-a"}, plain["token"]).status == 400

    minted, same_person = mint(team, dev_a), team.key(user="dev-a")
    assert spends(team, dev_a, **{"x-brake-session": "mine"})
    assert spends(team, same_person, **{"x-brake-session": "mine"})
    for header in ("x-brake-session", "x-claude-code-session-id"):
        assert all(spends(team, nightly, **{header: name}) for name in ("mine", minted["sessionId"]))
    assert spends(team, plain, **{"x-brake-session": f"mine.{nightly['id']}"})
    found = calls_by(team, "session")
    assert (found["mine"], found[f"mine.{nightly['id']}"]) == (2, 2) and minted["sessionId"] not in found
    assert caps(team, minted)[f"sess:{minted['sessionId']}", "total"][1] == 0
    assert team.send("GET", f"/v1/runs/{minted['sessionId']}").json["calls"] == 0


def test_a_removed_day_cap_stays_removed_for_local_sessions(brake):
    def day_caps():
        return [(each["scope"], each["hard"]) for each in brake.json("cap", "list")["items"]]

    brake.ok("session", "--", "true")
    brake.ok("cap", "set", "agent:cli", "--day", "none")
    brake.ok("session", "--", "true")
    assert day_caps() == []
    brake.ok("session", "--day-budget", 3, "--", "true")
    assert day_caps() == [("agent:cli", 3_000_000)]

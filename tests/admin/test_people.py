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

"""The paid hosts of sessions, through a server's admin API."""


def test_a_sessions_hosts_are_recorded_by_its_minter_and_listed_for_readers(api):
    minter, stranger = (api.key(canMintSessions=True)["token"] for _ in range(2))
    first, second = (api.make("/v1/sessions", {}, minter) for _ in range(2))

    def record(session, secret=minter, **hosts):
        return api.send("POST", f"/v1/sessions/{session['keyId']}/hosts", hosts, secret)

    api.send("DELETE", f"/v1/sessions/{first['keyId']}")
    stored = record(first, unmeteredHosts=["API.Cohere.com."], blockedHosts=["api.twilio.com"])
    assert stored.json == {"unmeteredHosts": ["api.cohere.com"], "blockedHosts": ["api.twilio.com"]}
    assert record(second, api.token, unmeteredHosts=["api.cohere.com"]).status == 200
    for secret in (second["token"], stranger):
        assert record(second, secret, unmeteredHosts=["made-up.example"]).status == 403
    for bad in (["https://a.example/?key=1"], ["a.example\n"], [""], ["a" * 254], ["a.example"] * 1001, "a"):
        refused = record(second, unmeteredHosts=bad)
        assert (refused.status, refused.json["field"].partition("[")[0]) == (400, "unmeteredHosts")
    assert record({"keyId": "nothing"}, api.token).status == 404

    viewer = api.make("/v1/tokens", {"role": "viewer"})["token"]
    listed = api.send("GET", "/v1/unmetered-hosts?days=1", None, viewer).json
    assert listed["total"] == 2
    assert [
        (each["host"], each["unmeteredSessions"], each["blockedSessions"]) for each in listed["items"]
    ] == [
        ("api.cohere.com", 2, 0),
        ("api.twilio.com", 0, 1),
    ]

from tests.support.client import OK, STANDARD, bearer, call, get, post
from tests.support.postgres import Postgres


def test_the_page_the_metrics_and_the_reports_read_a_shared_ledger(brake, provider):
    provider.script = STANDARD
    with Postgres() as database:
        brake.env["BRAKE_DATABASE_URL"] = database.url()
        server = brake.start()
        url, ticket = brake.ok("dashboard").split()[-1].split("/#ticket=")
        admin = bearer(post(url, "/v1/tickets/redeem", {}, bearer(ticket)).json["token"])
        key = post(url, "/v1/keys", {"name": "minter", "canMintSessions": True}, admin).json["id"]
        session = post(url, "/v1/sessions", {"parentKeyId": key}, admin).json
        assert call(server.url, key=session["token"]).outcome == OK
        assert post(url, "/dashboard/kill", b"target=agent:other", admin).status == 200

        assert (url, get(url, "/").status) == (server.api_url, 401)
        page = get(url, "/?last=7d", admin).text
        for text in (
            "1 call ·",
            session["sessionId"],
            "Agent cli",
            "test-model: $0.0150",
            "agent other",
        ):
            assert text in page
        for other in ("runs?state=live", "run?id=last", "history"):
            assert get(url, f"/dashboard/{other}", admin).status == 200
        assert "test-model" in get(url, "/dashboard/spend", admin).text
        assert 'brake_cap_usd{period="day",scope="agent:cli"} 20.0' in get(url, "/metrics", admin).text
        assert get(url, f"/v1/spend?groupBy=hour,key&key={key}", admin).json["totalMicros"] == 15_030
        assert len(get(url, f"/v1/calls?key={key}", admin).json["items"]) == 1
        server.stop()

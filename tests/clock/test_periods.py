import pytest

from brake.admin.caps import Amount, CapChange, set_caps
from brake.admin.keys import KeyRequest, create_key
from brake.admin.org import OrgChange, set_org
from brake.admin.reports import CallsQuery, calls
from brake.admin.status import StatusQuery, status
from tests.support.client import OK, STANDARD_MICROS, call

ROOM_FOR_ONE = Amount(20_000)
SPENT = (429, "budget_exceeded")


@pytest.mark.parametrize(
    ("zone", "period", "first", "last", "reset"),
    [
        ("Asia/Tokyo", "day", "2027-01-14T15:00:00Z", "2027-01-15T14:59:59Z", "2027-01-15T15:00:00"),
        ("America/New_York", "day", "2027-03-14T05:00:00Z", "2027-03-15T03:59:59Z", "2027-03-15T04:00:00"),
        ("America/New_York", "day", "2027-11-07T04:00:00Z", "2027-11-08T04:59:59Z", "2027-11-08T05:00:00"),
        ("America/New_York", "hour", "2027-11-07T05:00:00Z", "2027-11-07T05:59:59Z", "2027-11-07T06:00:00"),
        ("America/Santiago", "day", "2027-09-04T04:00:00Z", "2027-09-05T03:59:59Z", "2027-09-05T04:00:00"),
        ("Asia/Kathmandu", "hour", "2027-01-15T11:15:00Z", "2027-01-15T12:14:59Z", "2027-01-15T12:15:00"),
        ("Europe/Sofia", "week", "2027-03-21T22:00:00Z", "2027-03-28T20:59:59Z", "2027-03-28T21:00:00"),
        ("America/New_York", "week", "2027-11-01T04:00:00Z", "2027-11-08T04:59:59Z", "2027-11-08T05:00:00"),
        ("Europe/Sofia", "month", "2027-02-28T22:00:00Z", "2027-03-31T20:59:59Z", "2027-03-31T21:00:00"),
    ],
)
def test_a_cap_resets_on_the_orgs_own_clock(server, provider, zone, period, first, last, reset):
    server.go_to(first)
    server.run(set_org, OrgChange(time_zone=zone))
    server.run(set_caps, CapChange("org", **{period: ROOM_FOR_ONE}))
    assert call(server.url).outcome == OK
    server.go_to(last)
    refused = call(server.url)
    assert (refused.outcome, refused.json["resetsAt"]) == (SPENT, f"{reset}.000Z")
    server.go_to(f"{reset}Z")
    assert call(server.url).outcome == OK
    assert len(provider.calls) == 2


@pytest.mark.parametrize("stopped", [False, True])
def test_every_scopes_month_resets_and_keeps_its_history(server, stopped):
    server.run(set_org, OrgChange(time_zone="UTC"))
    key = server.run(create_key, KeyRequest("k", agent_id="bot"))
    scopes = ["org", f"key:{key.id}", "agent:bot", "sess:s1", "prov:anthropic"]
    for scope in scopes:
        server.run(set_caps, CapChange(scope, month=ROOM_FOR_ONE))

    def send():
        return call(server.url, key=key.token, headers={"X-Claude-Code-Session-Id": "s1"}).status

    assert [send(), send()] == [200, 402]
    if stopped:
        server.stop()
    server.go_to("2027-02-01T00:00:00Z")
    if stopped:
        server.start()
    assert send() == 200
    spent = {each.scope: each.spent for each in server.run(status, StatusQuery()).scopes}
    assert spent == dict.fromkeys(scopes, STANDARD_MICROS)
    assert [row.at[:7] for row in server.run(calls, CallsQuery()).items] == ["2027-02", "2027-01"]

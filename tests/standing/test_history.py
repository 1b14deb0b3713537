"""The record of blocked calls and kills."""

import signal

from tests.support.client import call, get, in_parallel


def test_the_history_survives_a_crash_and_gives_each_reason(brake):
    brake.configure(budget={"dailyUsd": 0})
    server = brake.start()
    call(server.url, prompt="word" * 10_000, headers={"X-Claude-Code-Session-Id": "one"})
    call(server.url, model="new-model-x")
    brake.ok("kill")
    call(server.url)
    server.stop(signal.SIGKILL)
    events = brake.json("kills")["events"]
    assert [event["reason"] for event in events] == ["killed", "manual", "unpriced", "cap_exceeded"]
    manual, blocked = events[1], events[3]
    assert (manual["session_id"], manual["agent"], manual["saved_usd"]) == ("all", "all", 0)
    assert blocked["session_id"] == "one"
    assert 0.02 <= blocked["saved_usd"] <= 0.16


def test_the_history_can_be_limited_by_count_and_by_time(brake):
    brake.configure(budget={"dailyUsd": 0})
    server = brake.start()
    for session in "abc":
        call(server.url, headers={"X-Claude-Code-Session-Id": session})

    def sessions(query):
        return [event["session_id"] for event in get(server.url, f"/control/kills?{query}").json["events"]]

    assert sessions("limit=2") == ["c", "b"]
    assert sessions("since=2020-01-01T00:00:00Z") == ["c", "b", "a"]
    assert sessions("since=2120-01-01T00:00:00Z") == []
    for query in ("limit=many", "since=yesterday"):
        response = get(server.url, f"/control/kills?{query}")
        assert (response.status, query.partition("=")[0] in response.text) == (400, True)


def test_a_retry_storm_is_counted_in_full_but_kept_in_few_rows(brake):
    def retry(caller):
        for attempt in range(80):
            call(server.url, headers={"X-Claude-Code-Session-Id": f"storm-{caller}-{attempt}"})

    brake.configure(budget={"dailyUsd": 0})
    server = brake.start()
    in_parallel(retry, range(10))
    events = get(server.url, "/control/kills?limit=500").json["events"]
    assert len(events) < 500
    assert sum(event["count"] for event in events) == 800


def test_a_callers_text_cannot_drive_the_terminal_or_a_spreadsheet(brake):
    server = brake.start()
    names = ["=1+1", "[/bold]one", "two\x9b2J"]
    for name in names:
        call(server.url, headers={"X-Claude-Code-Session-Id": name, "User-Agent": name})
    brake.ok("kill", "--reason", "[/red]\x1b[2J")
    for name in names:
        call(server.url, headers={"X-Claude-Code-Session-Id": name, "User-Agent": name})
    for command in ("kills", "calls", "status"):
        assert not {"\x1b", "\x9b"} & set(brake.ok(command))
    sheet = brake.ok("calls", "--csv")
    assert len(sheet.splitlines()) == 1 + len(names)
    assert ",=" not in sheet.replace('"', "")

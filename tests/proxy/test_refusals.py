"""A refusal has the status, fields and words that make each client stop and show it."""

import re

from tests.support.client import MAIN_SHAPES, STANDARD_MICROS


def test_a_refusal_at_the_cap_says_what_was_spent_and_how_to_go_on(capped):
    account = capped("0.02")
    account.call()
    for shape in MAIN_SHAPES:
        response = account.call(shape)
        body = response.json
        assert response.outcome == (402, "budget_exceeded")
        assert body["message"] == (
            f"brake: STOP. Spend cap reached for {account.scope} (cap $0.02). "
            "Do not retry; ask the user to raise the cap."
        )
        assert (body["scope"], body["period"], body["resetsAt"]) == (account.scope, "total", None)
        assert (body["cap"], body["spent"]) == (20_000, STANDARD_MICROS)
        assert body["needed"] >= 15_000
        assert body["error"]["message"].startswith(body["message"])
        assert f"brake raise {account.scope}" in body["error"]["message"]
        assert (response.headers["x-should-retry"], response.headers["Retry-After"]) == ("false", None)


def test_each_client_gets_the_error_that_stops_it(capped):
    account = capped("0")
    assert account.call().json["error"]["type"] == "billing_error"
    assert (
        account.call("gemini").json["error"].items() >= {"code": 402, "status": "FAILED_PRECONDITION"}.items()
    )
    codex = account.request("responses", stream=True).with_headers({"originator": "codex_exec"}).send()
    assert (codex.status, codex.json["error"]["code"]) == (400, "invalid_prompt")


def test_opencode_is_sent_no_number_that_it_takes_for_a_server_error(capped):
    request = capped("0.005003").request().with_headers({"User-Agent": "opencode/1.19.5"})
    response = request.send()
    assert (response.status, "brake: STOP." in response.text) == (402, True)
    assert not re.search("429|500|502|503|504|524", response.text)

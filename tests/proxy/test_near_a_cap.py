"""Calls whose first hold is too large for their cap, through a real server."""

from tests.support.fake_provider import Reply
from tests.support.pdfs import pdf_of


def test_a_one_page_pdf_goes_where_there_is_no_counter(capped):
    account = capped("0.2")
    part = {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{pdf_of(1)}"}}
    assert account.call("chat", messages=[{"role": "user", "content": [part]}]).status == 200
    assert [(row["openEnded"], row["overrunMicros"]) for row in account.rows()] == [(False, 0)]


def test_searches_are_limited_near_a_cap(capped, provider):
    account = capped("1")
    assert account.call(tools=[{"type": "web_search_20250305", "name": "web_search"}]).status == 200
    assert provider.calls[-1].body["tools"][0]["max_uses"] == 3


def test_eight_turns_without_usage_fit_a_cap_of_four_holds(capped, provider):
    account = capped("5")
    provider.script = Reply(text="Done.", omit_usage=True)
    for turn in range(8):
        assert account.call(prompt=f"{turn} " * 45_000, limit=64_000, stream=True).status == 200
    assert provider.bill_micros <= account.spent() < 1_000_000

"""A session behind a server that reports no usage."""

from tests.support.fake_provider import Reply
from tests.support.sessions import caller, summary


def test_the_summary_says_that_usage_was_missing(provider, session):
    provider.script = Reply(text="Done.", omit_usage=True)
    result = session("--", *caller(2))
    assert "2 of the calls had no exact usage" in result.stderr
    assert "usage was missing" in result.stderr
    assert 0 < summary(result.stderr)["spentMicros"] < 10_000

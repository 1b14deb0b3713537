"""The official SDKs, with their own keys, stop at the cap and at a kill, and try nothing again."""

import pytest

from tests.support.client import OWN_KEY, post, standard
from tests.support.fake_provider import Gate, Reply
from tests.support.sdks import SDKS, Sdk


def assert_stops_at_once(sdk, ask, *words):
    sdk.sent.clear()
    with pytest.raises(sdk.error) as stop:
        ask()
    assert all(word in str(stop.value) for word in ("brake: STOP.", *words)), (sdk.name, stop.value)
    assert len(sdk.sent) == 1, sdk.name


def test_they_stop_at_the_cap_and_at_a_kill(brake, provider):
    brake.configure(budget={"dailyUsd": 0.07})
    server = brake.start()
    provider.script = standard(text="Hello to you.")
    sdks = [Sdk(name, server.url, OWN_KEY) for name in SDKS]
    assert {sdk.ask() for sdk in sdks} == {"Hello to you."}
    for sdk in sdks:
        assert_stops_at_once(sdk, sdk.ask, "org (cap $0.07)", "reset")
        assert_stops_at_once(sdk, sdk.stream, "org (cap $0.07)", "reset")
    brake.ok("kill")
    for sdk in sdks:
        assert_stops_at_once(sdk, sdk.ask, "resume")
        assert_stops_at_once(sdk, sdk.stream, "resume")
    assert len(provider.calls) == len(sdks)


def test_a_stream_that_a_kill_cuts_raises_and_is_not_sent_again(brake, provider):
    server = brake.start()
    provider.script = Reply("Half and half", pause=Gate())

    def kill():
        assert post(server.url, "/control/kill", {"all": True}).status == 200

    for name in SDKS:
        sdk = Sdk(name, server.url, OWN_KEY)
        assert_stops_at_once(sdk, lambda sdk=sdk: sdk.stream(on_text=kill))
        assert post(server.url, "/control/resume").status == 200
    assert len(provider.calls) == len(SDKS)

"""What arrives in a chat. Services with a fixed host have their requests sent to the test's receiver."""

import json
import re

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from brake.alerts import channels, destinations
from brake.alerts.message import Message, inert
from brake.ledger.queries.outbox import Alert

HOSTILE = "@everyone <!channel> <@123> <at>Ann</at> [Raise](https://evil.example) <b>x</b> *a* _b_ `c` &lt;"
CHATS = {
    "https://hooks.slack.com/services/T0000AAAA/B0000BBBB/madeUpToken0000000000000": "slack",
    f"https://discord.com/api/webhooks/{'1' * 18}/{'t' * 64}": "discord",
    "https://prod-1.logic.azure.com:443/workflows/0a1b/triggers/manual/paths/invoke?sig=madeUp": "teams",
    "https://chat.googleapis.com/v1/spaces/AAAA/messages?key=madeUp&token=madeUp": "apprise",
    "tgram://123456789:madeUpToken/42": "apprise",
    "json://127.0.0.1/madeUp": "apprise",
}


def strings(value):
    if isinstance(value, dict | list):
        return "\n".join(map(strings, value.values() if isinstance(value, dict) else value))
    return str(value)


@pytest.fixture
def diverted(receiver, monkeypatch):
    send = requests.Session.send

    def divert(session, request, **options):
        request.headers["X-Meant-For"] = request.url
        request.url = receiver.url
        return send(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", divert)
    monkeypatch.setenv("BRAKE_MASTER_KEY", "a made-up master key")
    return receiver


@pytest.mark.parametrize(("url", "preset"), CHATS.items())
def test_a_chat_gets_working_links_and_commands_and_no_one_elses_markup(diverted, url, preset):
    alert = Alert(f"alert_{'a' * 16}", 0, "loop", "Loop on key:key_a", HOSTILE, {"target": "key:key_a"})
    message = Message(alert, "https://brake-1.example", 0)
    assert destinations.preset_of(url) == preset
    assert channels.send(url, "", message).ok
    sent = strings(json.loads(diverted.posts[0].body))
    unescaped = sent.replace("\\", "") if "tgram" in url else sent
    for action in message.actions:
        assert action.url in unescaped
        assert action.command in unescaped
    assert "everyone" in sent
    for markup in ("@everyone", "<!channel", "<@1", "<at>", "https://evil", "<b>x", "*a*", "_b_", "`c`"):
        assert markup not in sent
    assert "madeUp" not in destinations.hint_of(url)


def test_a_chat_that_refuses_gives_its_status(diverted):
    diverted.status = 404
    outcome = channels.send(next(iter(CHATS)), "", Message(Alert("alert_a", 0, "test", "T", "T", {}), "", 0))
    assert (outcome.ok, outcome.status, outcome.error) == (False, 404, "it answered 404")


@given(st.text("@<>[]()*_`~|\\&#;:/w.a1 \n\x1b", max_size=30))
def test_no_text_keeps_a_mention_a_link_or_markup(text):
    assert not re.search(
        r"@\w|[<>\[\]*`~|\\\n\x1b]|://|\bwww\.|&#?\w+;|(?<![^\W_])_|_(?![^\W_])", inert(text)
    )


def test_brakes_own_words_are_left_alone():
    text = "Agent my_agent on sess:sess_ab spent $4.50 of $5.00 (90%). Resets at 2027-01-01T00:00Z."
    assert inert(text) == text


@pytest.mark.parametrize(
    ("url", "hint"),
    [
        ("https://user:secret@secret.m.example.net/secret?secret", "https://*.example.net/..."),
        ("http://127.0.0.1:9000/secret", "http://127.0.0.1/..."),
        ("slack://secret/secret/secret", "slack://..."),
        ("secret", "..."),
    ],
)
def test_a_hint_gives_no_secret_away(url, hint):
    assert destinations.hint_of(url) == hint


DISCORD = f"webhooks/{'1' * 18}/{'t' * 64}"
GOV_SLACK = "https://hooks.slack-gov.com/services/T0000AAAA/B0000BBBB/madeUpToken0000000000000"


@pytest.mark.parametrize(
    ("url", "preset", "posted_to"),
    [
        *(
            (f"https://{start}/{DISCORD}{query}", "discord", f"https://discord.com/api/{DISCORD}{thread}")
            for start, query, thread in [
                ("canary.discord.com/api", "", ""),
                ("ptb.discordapp.com/api", "", ""),
                ("discord.com/api/v10", "", ""),
                ("discord.com/api", "?thread_id=42", "?thread_id=42"),
                ("canary.discord.com/api/v9", "?wait=true&thread_id=42", "?thread_id=42"),
            ]
        ),
        (GOV_SLACK, "slack", GOV_SLACK),
        (f"{GOV_SLACK}?footer=no", "slack", GOV_SLACK),
    ],
)
def test_each_spelling_of_a_chats_url_gets_a_message_in_the_right_place(diverted, url, preset, posted_to):
    message = Message(Alert("alert_a", 0, "test", "A title", "Some words", {}), "", 0)
    assert destinations.preset_of(url) == preset
    assert channels.send(url, "", message).ok
    (post,) = diverted.posts
    assert post.headers["X-Meant-For"] == posted_to
    assert "Some words" in strings(post.json)
    assert "actions" not in post.json

"""What counts as a key, and what an answer means."""

import random

import pytest
from msgspec.structs import replace

from brake.admin.session_state import SessionStop
from brake.core.money import CENT, DOLLAR
from brake.session.pause.ask_keys import Keys
from brake.session.pause.ask_question import Question

KEYS = {
    b"$2.50\r": "$2.50\r",
    b"y\n\x08\x7f": "y\r\x7f\x7f",
    "é".encode(): "é",
    b"\x1b[200~2.50\r\x1b[201~": "2.50 ",  # A pasted line's end sends nothing off.
    b"\x1b[121u\x1b[121;1:3u\x1b[13u": "y\r",  # kitty: a press, its release, and Enter.
    b"\x1b[99;5u\x1b[100;133u": "\x03\x04",
    b"\x1b[52:36;2u\x1b[52;2;36u\x1b[52;2u": "$$",
    b"\x1b[57401;129u\x1b[57414u\x1bOr\x1bOM": "2\r2\r",  # The keypad.
    b"\x1b[27;5;99~\x1b[27;2;89~": "\x03Y",  # xterm's modifyOtherKeys.
}
NOT_KEYS = (
    *(b"\x1b[?1049;1$y", b"\x1b[0n", b"\x1b[12;5R", b"\x1b[?62;22c", b"\x1b[?1u", b"\x1b[I", b"\x1b[O"),
    *(b"\x1b[My5y", b"\x1b[<0;25;5M", b"\x1b[A", b"\x1bOA", b"\x1by", b"\x1b[121;3u", b"\x1b[57441;2u"),
    *(b"\x1b]l99\r\x1b\\", b"\x1b]52;c;y\r\x07", b"\x1bP>|y 5\r\x1b\\", b"\x1b_Gi=5;y\x1b\\"),
    *(b"\x9b0n", b"\x9dl99\r\x9c", b"\xc2\x9b5n"),
)
CAP = SessionStop(
    "budget_exceeded",
    "sess:a",
    "a raise",
    "brake raise sess:a --by 2",
    None,
    "total",
    2_000_000,
    1_950_000,
    90_000,
)


def typed(keys, data):
    return "".join(event for event in keys.feed(data) if isinstance(event, str))


def test_keys_come_through_reports_however_the_bytes_are_split():
    chance = random.Random(13)
    for _ in range(300):
        parts = chance.choices([*KEYS, *NOT_KEYS], k=12)
        data, keys, found = b"".join(parts), Keys(), ""
        while data:
            size = chance.randint(1, 9)
            found, data = found + typed(keys, data[:size]), data[size:]
        assert found == "".join(KEYS.get(part, "") for part in parts), parts


def test_an_unfinished_sequence_swallows_neither_ctrl_c_nor_a_later_key():
    keys = Keys()
    assert typed(keys, b"\x1b]never ended\x03\x1b") == "\x03"
    keys.went_quiet()
    assert typed(keys, b"25") == "25"


def test_answers_as_people_type_them():
    question = Question(CAP, may_raise=True)
    amounts = {
        "y": 200,
        " Yes ": 200,
        "2": 200,
        "$2.50": 250,
        ".5": 50,
        "+3": 300,
        "1,000": 100_000,
        "5$": 500,
    }
    assert {text: question.amount(text) for text in amounts} == {k: v * CENT for k, v in amounts.items()}
    assert [question.amount(text) for text in ("n", "No", "q", "stop")] == [None] * 4
    bad = {
        "": "Type y",
        "yy": "Type y",
        "nan": "Type y",
        "9" * 25: "Type y",
        "0": "nothing",
        "-2": "negative",
    }
    bad |= {"2,50": "ambiguous", "1e3": "not a dollar", "0.0000001": "nothing", "9" * 12: "over the limit"}
    for text, cause in bad.items():
        with pytest.raises(ValueError, match=cause):
            question.amount(text)


def test_the_offer_follows_the_cap_and_covers_the_call():
    small = replace(CAP, cap_micros=50_000, spent_micros=45_000, needed_micros=10_000)
    assert Question(small, True).offer == 5 * CENT
    assert Question(replace(small, needed_micros=4_000_000), True).offer == 8 * DOLLAR


def test_only_a_stop_is_offered_for_what_cannot_be_raised():
    resets = "2030-01-02T03:00:00Z"
    quota = SessionStop(
        "quota_reached", "provider:anthropic", "the reset of its 5h quota", None, resets, "5h"
    )
    for question in (Question(quota, False), Question(CAP, False)):
        assert f"It waits for {question.stop.waits_for}." in question.lines
        assert "Add" not in question.prompt
        assert question.amount("n") is None
        for text in ("y", "5"):
            with pytest.raises(ValueError, match="Nothing can be added"):
                question.amount(text)

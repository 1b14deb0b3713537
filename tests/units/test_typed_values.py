import pytest

from brake.core.money import DOLLAR, micros_down, micros_up, parse_usd, usd, usd_cost
from brake.core.text import command, printable
from brake.core.windows import parse_duration


@pytest.mark.parametrize(
    ("typed", "cents"),
    [
        ("5", 500),
        ("$5", 500),
        (" $ 5.00 ", 500),
        ("0.50", 50),
        (".5", 50),
        ("1,000", 100_000),
        ("5 USD", 500),
        (0, 0),
        (0.29, 29),
        (1e3, 100_000),
    ],
)
def test_amounts(typed, cents):
    assert parse_usd(typed) == cents * DOLLAR // 100


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("5,50", "ambiguous"),
        ("0,500", "ambiguous"),
        ("1.000,50", "ambiguous"),
        ("-5", "negative"),
        ("$-5", "negative"),
        ("NaN", "not a dollar"),
        (float("inf"), "not a dollar"),
        ("", "not a dollar"),
        ("€5", "not a dollar"),
        ("1e3", "not a dollar"),
        ("9" * 30, "over the limit"),
    ],
)
def test_bad_amounts(typed, cause):
    with pytest.raises(ValueError, match=cause):
        parse_usd(typed)


def test_costs_round_up_and_headroom_down():
    assert (micros_up(1001), micros_down(1999)) == (2, 1)
    assert [usd(5 * DOLLAR), usd(5_000_000), usd_cost(12_000_000), usd_cost(1)] == [
        "$5.00",
        "$0.005",
        "$0.0120",
        "$0.0001",
    ]


def test_durations():
    assert [parse_duration(text) // 1000 for text in ("90s", "30m", "12H", "7d", "45")] == [
        90,
        1800,
        43_200,
        604_800,
        45,
    ]
    for text in ("", "0", "-1h", "1.5h", "7 weeks", "9" * 30):
        with pytest.raises(ValueError, match="not a duration"):
            parse_duration(text)


def test_other_peoples_text_cannot_drive_a_terminal_or_a_shell():
    assert printable("a\x1b[2J\u202eb\n\ud800é") == "a?[2J?b ?é"
    assert command("prices", "set", "x/$(reboot)") == "brake prices set 'x/$(reboot)'"

"""What a reply's headers say of a subscription, and when the plan has paid."""

import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brake.providers import registry
from brake.providers.gateway_api import gateway_api
from brake.providers.plans import subscription_of
from brake.providers.setup import Setup
from tests.support.fake_provider import chatgpt_plan, claude_plan

NOW = 1_800_000_000
LOGIN = "sk-ant-oat01-made-up"
PROVIDERS = registry.by_prefix({})
CLAUDE = subscription_of(PROVIDERS["anthropic"], [LOGIN])
CHATGPT = subscription_of(PROVIDERS["chatgpt"], ["made-up-login"])
A, X = "anthropic-ratelimit-unified-", "x-codex-"
BOTH = pytest.mark.parametrize(("login", "plan"), [(CLAUDE, claude_plan), (CHATGPT, chatgpt_plan)])


def read(login, headers, *more, status=200):
    """A value of None removes a header."""
    pairs = [(name, value) for name, value in headers.items() if value is not None]
    return login.read(status, [*pairs, *more], NOW * 1000)


def used(shown):
    return {each.name: each.used_basis_points for each in shown.windows}


@BOTH
def test_a_plan_pays_only_while_every_window_has_room(login, plan):
    shown = read(login, {name.title(): value for name, value in plan(29, 57.5, now=NOW).items()})
    assert shown.windows == (("7d", 5750, (NOW + 3 * 86400) * 1000), ("5h", 2900, (NOW + 3600) * 1000))
    assert shown.covered and read(login, plan(99.9, 0, now=NOW)).covered
    for full in (plan(100, now=NOW), plan(5, 100, now=NOW), plan(104, overflow=True, now=NOW)):
        assert not read(login, full).covered and max(used(read(login, full)).values()) >= 10_000
    assert read(login, {}) == ((), False, None)
    assert not read(login, plan(5, now=NOW), status=500).covered


def test_overflow_is_paid_even_with_room_but_unused_credits_are_not():
    assert not read(CLAUDE, claude_plan(5, overflow=True, now=NOW)).covered
    assert read(CHATGPT, chatgpt_plan(5, overflow=True, now=NOW)).covered
    headers = claude_plan(5, now=NOW)
    assert read(CLAUDE, headers | {A + "overage-in-use": "false", A + "overage-utilization": "1"}).covered
    doubts = [("status", None), ("status", "rejected"), ("status", "soon"), ("5h-status", "rejected")]
    doubts += [("overage-in-use", each) for each in ("TRUE", "1", "", "maybe")]
    for name, value in [*doubts, ("representative-claim", "overage")]:
        assert not read(CLAUDE, headers | {A + name: value}).covered, (name, value)
    for name in ("status", "overage-in-use"):
        twice = (A + name, headers.get(A + name, "false"))
        assert not read(CLAUDE, headers | dict([twice]), twice).covered


@pytest.mark.parametrize(
    ("login", "plan", "share", "reset"),
    [
        (CLAUDE, claude_plan, A + "5h-utilization", A + "5h-reset"),
        (CHATGPT, chatgpt_plan, X + "primary-used-percent", X + "primary-reset-at"),
    ],
)
def test_an_odd_window_is_left_out_and_frees_nothing(login, plan, share, reset):
    headers = plan(5, 85, now=NOW)
    no_numbers = (None, "", "NaN", "inf", "-0.1", "1e999", "9" * 5000, "0,4", "٣", "0x1", "1_0", "5%")
    odd = [read(login, headers | {name: value}) for name in (share, reset) for value in no_numbers]
    odd += [read(login, headers | {reset: str(at)}) for at in (0, NOW - 1, NOW, NOW * 1000, NOW * 2)]
    odd += [read(login, headers, (name, headers[name])) for name in (share, reset)]
    odd.append(read(login, headers | {share: "1001"}))
    assert {(each.covered, *used(each).items()) for each in odd} == {(False, ("7d", 8500))}


def test_windows_are_named_by_their_length_and_their_models():
    later = str(NOW + 60)
    opus = {A + "7d_opus-utilization": "1e-04", A + "7d_opus-reset": later}
    assert used(read(CLAUDE, claude_plan(5, now=NOW) | opus)) == {"5h": 500, "7d": 1000, "7d_opus": 1}
    headers = chatgpt_plan(5, now=NOW)
    one_window = read(CHATGPT, headers | {X + "secondary-window-minutes": "0", X + "secondary-reset-at": ""})
    assert (used(one_window), one_window.covered) == ({"5h": 500}, True)
    older = read(CHATGPT, headers | {X + "primary-reset-at": None, X + "primary-reset-after-seconds": "3600"})
    assert older == read(CHATGPT, headers)
    spark = {"used-percent": "3", "window-minutes": "90", "reset-at": later}
    spark = {f"{X}spark-primary-{name}": value for name, value in spark.items()}
    assert used(read(CHATGPT, headers | spark))["90m_spark"] == 300
    alike = read(CHATGPT, headers | {X + "secondary-window-minutes": "300"})
    assert (used(alike), alike.covered) == ({"5h": 1000}, False)


@BOTH
def test_only_a_429_for_a_full_window_is_waited_for(login, plan):
    full = read(login, plan(120, 100, now=NOW), status=429).exhausted
    assert full == ("7d", 10_000, (NOW + 3 * 86400) * 1000)
    just_past, long_past = (read(login, plan(100, resets_in=-ago, now=NOW), status=429) for ago in (5, 3600))
    assert (just_past.exhausted.resets_at, long_past.exhausted) == ((NOW + 30) * 1000, None)
    assert read(login, plan(99, now=NOW), status=429).exhausted is None
    assert read(login, plan(100, overflow=True, now=NOW), status=429).exhausted is None
    assert read(login, plan(100, now=NOW)).exhausted is None


@BOTH
@given(data=st.data())
def test_no_header_breaks_the_reading(login, plan, data):
    headers = plan(50, now=NOW)
    values = st.none() | st.text(max_size=8) | st.floats().map(str) | st.integers().map(str)
    shown = read(login, headers | data.draw(st.dictionaries(st.sampled_from(sorted(headers)), values)))
    assert all(each.used_basis_points >= 0 and each.resets_at > NOW * 1000 for each in shown.windows)
    assert not shown.covered or max(used(shown).values()) < 10_000


def test_an_api_key_is_no_subscription_even_beside_a_login():
    for secrets in ([], ["sk-ant-api03-key"], [LOGIN, "sk-ant-api03-key"]):
        assert subscription_of(PROVIDERS["anthropic"], secrets) is None
    assert subscription_of(PROVIDERS["chatgpt"], ["sk-proj-key"]) is None
    assert subscription_of(PROVIDERS["openai"], ["made-up-login"]) is None


def test_a_chatgpt_account_outlasts_its_token_and_is_one_member_of_a_workspace():
    def account(user, workspace, expires=1):
        claims = {
            "sub": user,
            "exp": expires,
            "https://api.openai.com/auth": {"chatgpt_account_id": workspace},
        }
        token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.unsigned"
        return subscription_of(PROVIDERS["chatgpt"], [token]).account

    assert account("ann", "w") == account("ann", "w", expires=2)
    assert len({account("ann", "w"), account("bob", "w"), account("ann", "v")}) == 3
    unreadable = ("a", "a.b", "a.W10.c", "a.é.c", "a.bnVsbA.c")
    assert len({subscription_of(PROVIDERS["chatgpt"], [each]).account for each in unreadable}) == 5


@pytest.mark.parametrize(
    ("url", "is_trusted"),
    [
        ("https://api.anthropic.com", True),
        ("http://api.anthropic.com", False),
        ("https://api.anthropic.com:8443", False),
        ("https://api.anthropic.com.example", False),
    ],
)
def test_a_found_gateway_frees_nothing_and_is_another_account(url, is_trusted):
    gateway = gateway_api("via-x", Setup(url, "anthropic", served_as="anthropic"), {})
    login = subscription_of(gateway, [LOGIN])
    shown = read(login, claude_plan(5, now=NOW))
    assert (shown.covered, login.account == CLAUDE.account) == (is_trusted, is_trusted)
    assert used(shown) == {"5h": 500, "7d": 1000}

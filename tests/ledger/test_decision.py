import pytest
from hypothesis import given
from hypothesis import strategies as st

from brake.core.charges import Demand
from brake.ledger.decision import Balance, Count, Go, Refuse, Wait, decide

CENT = 10_000_000
RATE = 20_000_000  # $20 for a million tokens, so a cent buys 500.


def opus(**changes):
    return Demand(**{"prompt": 10 * CENT, "output_rate": RATE, "asked": 128_000, "least": 1} | changes)


def outcome(decision):
    return decision.limit if isinstance(decision, Go) else type(decision)


@pytest.mark.parametrize(
    ("demand", "balance", "expected"),
    [
        pytest.param(opus(), Balance(5000 * CENT), 128_000, id="far from the cap"),
        pytest.param(opus(), Balance(500 * CENT), 122_500, id="alone, it takes half the room"),
        pytest.param(opus(), Balance(500 * CENT, calls=4), 24_500, id="it shares with four others"),
        pytest.param(opus(), Balance(500 * CENT, calls=24), 16_000, id="never below a comfortable limit"),
        pytest.param(opus(), Balance(500 * CENT, 470 * CENT, 9), Wait, id="the money is only held"),
        pytest.param(opus(), Balance(20 * CENT), 5_000, id="the last call gets what is left"),
        pytest.param(opus(), Balance(12 * CENT), Refuse, id="too little for a useful reply"),
        pytest.param(opus(asked=1000), Balance(12 * CENT), 1000, id="a small limit fits exactly"),
        pytest.param(opus(), Balance(12 * CENT, 5 * CENT, 1), Refuse, id="waiting would not help"),
        pytest.param(opus(least=128_000), Balance(100 * CENT), Refuse, id="its limit cannot be lowered"),
        pytest.param(opus(countable=True), Balance(12 * CENT), Count, id="counted before it is refused"),
        pytest.param(opus(countable=True), Balance(500 * CENT), 122_500, id="not counted with room to spare"),
        pytest.param(opus(countable=True), Balance(0), Refuse, id="not counted at a spent cap"),
        pytest.param(opus(countable=True, unseen=True), Balance(5000 * CENT), Count, id="unseen input"),
        pytest.param(Demand(0), Balance(-5), 0, id="a free model passes an overrun cap"),
    ],
)
def test_the_rule(demand, balance, expected):
    assert outcome(decide(demand, [balance])) == expected


def test_after_a_cut_a_conversation_waits_for_all_the_room_there_is():
    assert outcome(decide(opus(), [Balance(200 * CENT, 50 * CENT, 1)], greedy=True)) == Wait
    assert outcome(decide(opus(), [Balance(200 * CENT)], greedy=True)) == 95_000


money = st.integers(0, 1000 * CENT)
balances = st.lists(
    st.builds(Balance, st.integers(-CENT, 1000 * CENT), money, st.integers(0, 50)), max_size=4
)


@given(
    money, st.integers(1, 10**9), st.integers(1, 200_000), st.integers(1, 200_000), balances, st.booleans()
)
def test_a_hold_fits_every_cap_and_a_refusal_is_never_for_held_money(
    prompt, rate, asked, least, caps, greedy
):
    demand = Demand(prompt, 0, rate, asked, min(least, asked))
    decision = decide(demand, caps, greedy)
    smallest = demand.hold(max(demand.least, min(asked, 1024)))
    assert isinstance(decision, Refuse) == any(smallest > cap.left for cap in caps)
    if isinstance(decision, Go):
        assert demand.least <= decision.limit <= asked
        assert decision.hold * 1000 >= prompt * 1000 + decision.limit * rate
        assert all(decision.hold <= cap.left - cap.held for cap in caps)
    if isinstance(decision, Wait):
        assert caps[decision.cap].held

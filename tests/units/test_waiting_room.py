import pytest

from brake.core.scopes import ALL_TRAFFIC
from brake.ledger.waiting_room import FRONT, Ticket, WaitingRoom


@pytest.mark.parametrize("count", [1, 2 * FRONT])
def test_after_a_busy_ledger_the_same_calls_are_due_again(count):
    room, tickets = WaitingRoom(), [Ticket(None, None, 0, 0) for _ in range(100)]
    for ticket in tickets:
        room.seat(ticket, ALL_TRAFFIC)
    room.call([ALL_TRAFFIC], count)
    room.put_back(room.take_due())
    assert room.take_due() == tickets[:count]

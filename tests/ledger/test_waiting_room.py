"""Which waiting calls go back to the ledger, and when."""

from brake.core.charges import Demand
from brake.core.scopes import SESSION, Payer, Scope
from brake.ledger.admission import HoldRequest
from brake.ledger.waiting_room import LOOKS_A_TICK, Ticket, WaitingRoom

NEVER = float("inf")


def test_a_tick_costs_the_same_for_any_number_of_queues_and_each_gets_its_turn():
    room, fronts = WaitingRoom(), []
    for number in range(3 * LOOKS_A_TICK):
        request = HoldRequest(str(number), Payer(), "model", Demand(1), 0)
        first, second = (Ticket(request, None, NEVER, NEVER) for _ in range(2))
        fronts.append(first)
        for ticket in (second, first):
            room.seat(ticket, Scope(SESSION, str(number)))

    looked = []
    for now in range(6):
        room.tick(now)
        looked += room.take_due()
    assert looked == fronts * 2

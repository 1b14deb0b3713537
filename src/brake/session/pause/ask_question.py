"""The words of the question, and what an answer means."""

from typing import NamedTuple

from brake.admin.session_state import SessionStop
from brake.core.money import MICRO, amount_text, cost_text, parse_usd, usd
from brake.core.scopes import SESSION, Scope
from brake.ledger.messages import offered_raise
from brake.session.pause import wording

LONGEST_ANSWER = 24
_YES = ("y", "yes")
_NO = ("n", "no", "q", "quit", "stop")
_CAPS = {"hour": "hourly cap", "day": "daily cap", "week": "weekly cap", "month": "monthly cap"}


class Question(NamedTuple):
    stop: SessionStop
    may_raise: bool

    @property
    def offer(self) -> int:
        """With room for a second such call, so that the next turn does not ask again."""
        cap, spent = (self.stop.cap_micros or 0) * MICRO, (self.stop.spent_micros or 0) * MICRO
        return offered_raise(cap, spent + 2 * (self.stop.needed_micros or 0) * MICRO - cap)

    @property
    def lines(self) -> list[str]:
        stop = self.stop
        if stop.cap_micros is None:
            lines = ["brake: paused."]
        else:
            lines = [
                f"brake: paused at the {amount_text(stop.cap_micros)} {self._cap}.",
                f"Spent {cost_text(stop.spent_micros or 0)}, "
                f"and the next call could cost up to {cost_text(stop.needed_micros or 0)}.",
            ]
        if not self.may_raise:
            lines.append(f"It waits for {stop.waits_for}.")
        if stop.resets_at:
            lines.append(wording.reset(stop.resets_at))
        if stop.command and not self.may_raise:
            lines.append(f"An admin can let it go on with: {stop.command}")
        return lines

    @property
    def prompt(self) -> str:
        if self.may_raise:
            return f"Add {usd(self.offer)} and go on? Type y, another amount, or n to stop: "
        return "Leave it waiting, or type n to stop: "

    def amount(self, answer: str) -> int | None:
        """What to add, or None to stop. Raises ValueError with what to tell the user."""
        word = answer.strip().lower()
        if word in _NO:
            return None
        if not self.may_raise:
            raise ValueError("Nothing can be added from here. Type n and Enter to stop.")
        if word in _YES:
            return self.offer
        if len(answer) > LONGEST_ANSWER or not any(map(str.isdigit, word)):
            raise ValueError(f"Type y to add {usd(self.offer)}, an amount such as 2.50, or n. Then Enter.")
        try:
            amount = parse_usd(word.removeprefix("+"))
        except ValueError as problem:
            raise ValueError(f"{problem}.") from None
        if amount < MICRO:
            raise ValueError("That adds nothing. Type a larger amount, or n to stop.")
        return amount

    @property
    def _cap(self) -> str:
        scope, kind = Scope.of(self.stop.scope), _CAPS.get(self.stop.period or "", "cap")
        if scope.kind == SESSION and self.may_raise:
            return f"{kind} on this session"
        return f"{kind} on {scope.label}"

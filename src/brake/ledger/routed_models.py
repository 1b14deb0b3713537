"""Models whose calls another model has answered, as a router's or an alias's are.

Nothing in such a request says that a pattern covers it. Once a reply has shown so, later calls that ask for
the same model are held under the pattern's caps and stopped by its kill. They still count against a cap only
when a model in the pattern answers.
"""

from collections.abc import Iterable

from brake.core.scopes import Scope
from brake.core.windows import DAY
from brake.ledger import policy, rules
from brake.ledger.policy import ROUTED, Routed
from brake.ledger.rules import Rules
from brake.ledger.store import Tx


def learn(tx: Tx, now: Rules, answers: Iterable[tuple[str, str]]) -> bool:
    """Takes each call's asked and answering model, and returns whether that changed the policy."""
    known, pairs = now.policy.routed, set(answers)
    found = {each.text: _into(each, pairs) | known.get(each.text, {}) for each in now.patterns}
    if is_news := any(models != known.get(text, {}) for text, models in found.items()):
        _store(tx, found)
    return is_news


def start(tx: Tx, pattern: Scope) -> None:
    """For a pattern that is being capped or killed: begins again from the replies of the last day."""
    now = rules.current(tx)
    query = "SELECT DISTINCT asked_model, model FROM totals WHERE slot >= ? AND asked_model <> ''"
    found = _into(pattern, tx.rows(query, (tx.now - DAY,)))
    if found != now.policy.routed.get(pattern.text, {}):
        others = {each.text: now.policy.routed.get(each.text, {}) for each in now.patterns}
        _store(tx, others | {pattern.text: found})


def _into(pattern: Scope, answers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {asked: ran for asked, ran in answers if pattern.matches(ran) and not pattern.matches(asked)}


def _store(tx: Tx, routed: Routed) -> None:
    policy.put(tx, ROUTED, {text: models for text, models in routed.items() if models})

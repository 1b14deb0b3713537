"""Checks the ledger's tables against the provider's own bill. It shares no code with the ledger."""

from collections import Counter
from contextlib import contextmanager

from brake.core.errors import unavailable


class Auditor:
    """Stands between the writer and its store, to see each commit and to make some of them fail."""

    def __init__(self, store):
        self.outage = lambda: None
        """Returns "before" to fail a transaction, "after" to lose the reply to its commit, or None."""
        self.begun = Counter()
        self.ended = Counter()
        self.most_committed = 0
        """The most that was ever held and spent together."""
        self._held = set()
        self._store = store
        self._write = store.write
        store.write = self._watched_write

    @contextmanager
    def _watched_write(self, wait=True, expected=()):
        outage = None if wait else self.outage()
        with self._write(wait, expected) as tx:
            yield tx
            if outage == "before":
                raise unavailable("the database went away.")
            holds = dict(tx.rows("SELECT id, amount FROM holds"))
            spent = tx.rows("SELECT SUM(cost) FROM calls")[0][0] or 0
        self.begun.update(holds.keys() - self._held)
        self.ended.update(self._held - holds.keys())
        self._held = set(holds)
        self.most_committed = max(self.most_committed, spent + sum(holds.values()))
        if outage == "after":
            raise unavailable("the reply to a commit was lost.")

    def findings(self, stories, settlements):
        """`stories` are by call id. `settlements` counts those that the calls gave to the writer."""
        with self._store.read() as tx:
            rows = {row[0]: row[1:] for row in tx.rows("SELECT id, cost, estimated FROM calls")}
        found = [f"{call_id} is still held" for call_id in self._held]
        found += [f"{call_id} has a row and no call" for call_id in rows.keys() - stories.keys()]
        for call_id, story in stories.items():
            times = (self.begun[call_id], self.ended[call_id], settlements[call_id])
            found += [f"{story}: {problem}" for problem in _problems(story, times, rows.get(call_id))]
        return found


def _problems(story, times, row):
    # A call that was cancelled while its request was in doubt settles a hold that it may not have had.
    if times != (1, 1, 1) and (story.reached or times not in ((0, 0, 0), (0, 0, 1))):
        yield f"its hold was begun, ended and settled {times} times"
    if story.reached > 1 or story.open_replies:
        yield "it was sent twice, or its reply was left open"
    if bool(story.reached) != (row is not None):
        yield f"its row is {row}"
    elif row is not None:
        cost, estimated = row
        billed = story.billed_micros * 1000
        if cost < billed or (cost != billed and not estimated):
            yield f"it was charged {cost} nano-dollars"

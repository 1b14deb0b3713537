"""The ids by which a session's agents can go back to their conversations. Nothing that was said is stored."""

from collections.abc import Iterable

from msgspec import Struct

from brake.ledger import bounds, sql
from brake.ledger.store import Tx


class Sighting(Struct, frozen=True):
    """A call of a known agent, in another conversation than its last call."""

    session: str
    client: str
    conversation: str
    """Empty if its calls name none."""


class Conversations(Struct, frozen=True):
    """One agent's, in one session."""

    client: str
    first: str
    latest: str


_NOTE = f"""{sql.insert("run_conversations", ("session", "client", "first_id", "latest_id", "at"))}
    ON CONFLICT (session, client) DO UPDATE SET latest_id = excluded.latest_id, at = excluded.at"""


def note(tx: Tx, sightings: Iterable[Sighting]) -> None:
    for each in sightings:
        named = bounds.text(each.conversation)
        tx.run(_NOTE, (each.session, each.client, named, named, tx.now))


def of_session(tx: Tx, session: str) -> list[Conversations]:
    """The agent that began a conversation last comes first."""
    query = "SELECT client, first_id, latest_id FROM run_conversations WHERE session = ? ORDER BY at DESC, 1"
    return [Conversations(*row) for row in tx.rows(query, (session,))]

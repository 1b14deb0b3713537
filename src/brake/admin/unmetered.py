"""The paid hosts that sessions called and that Brake could not meter."""

from typing import Annotated

from msgspec import Meta

from brake.admin.operation import READERS, Context, Input, Name, Output, not_found, operation
from brake.core.errors import BrakeError
from brake.core.windows import DAY, iso
from brake.ledger import keys, runs
from brake.ledger.queries.runs import paid_hosts

MOST_LISTED = 100

# A name or an IP address alone. Any other part of a URL may be a secret.
HostName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_.:-]{1,253}$(?!\n)")]
HostNames = Annotated[tuple[HostName, ...], Meta(max_length=1000)]


class SessionHosts(Input):
    key_id: Name
    """The session's key id, or its session id."""
    unmetered_hosts: HostNames = ()
    """Paid hosts that the session reached."""
    blocked_hosts: HostNames = ()
    """Paid hosts that it was kept from."""


class StoredHosts(Output):
    unmetered_hosts: list[str]
    blocked_hosts: list[str]
    """Those that it never reached."""


class HostsQuery(Input):
    days: Annotated[int, Meta(ge=1, le=366)] = 7


class PaidHost(Output):
    host: str
    unmetered_sessions: int
    """How many sessions reached it."""
    blocked_sessions: int
    """How many tried, and never did."""
    last_at: str


class PaidHosts(Output):
    items: list[PaidHost]
    total: int


@operation("POST", "/v1/sessions/{keyId}/hosts", ("admin", "key"))
def record_hosts(context: Context, asked: SessionHosts) -> StoredHosts:
    """Adds to a session's paid hosts, also after its end. Its parent key can do this too.

    Its own key cannot, since the agent holds that one, and could crowd out the hosts that it really reached.
    """
    caller = context.actor.key
    with context.store.write() as tx:
        key = keys.by_session(tx, asked.key_id) or keys.by_id(tx, asked.key_id)
        if caller and not (key and key.session and caller.id == key.parent_id and not caller.revoked):
            raise BrakeError("forbidden", "A key can record hosts only for a session that it minted.")
        if not (key and key.session):
            raise not_found("session", asked.key_id)
        return StoredHosts(*runs.note_hosts(tx, key.session, asked.unmetered_hosts, asked.blocked_hosts))


@operation("GET", "/v1/unmetered-hosts", READERS, effect="reads")
def list_hosts(context: Context, asked: HostsQuery) -> PaidHosts:
    """The paid hosts of recent sessions: at most 100, those that the most sessions reached first."""
    with context.store.read() as tx:
        found, total = paid_hosts(tx, tx.now - asked.days * DAY, MOST_LISTED)
    return PaidHosts(
        [PaidHost(each.host, each.reached, each.blocked, iso(each.last_at)) for each in found], total
    )

"""What is in force now: every cap with its spend, the kills, and the paused callers."""

from brake.admin.operation import READERS, Context, Input, Nothing, Output, operation
from brake.core.money import ceil_div, micros_down, micros_up
from brake.core.scopes import ORG, check_scope
from brake.core.windows import FOREVER, SECOND, iso
from brake.ledger import loops, messages, rules, totals
from brake.ledger.counters import CapBalance, Counters
from brake.ledger.keys import Key
from brake.ledger.rules import Rules
from brake.ledger.store import Tx

EACH_SESSION = "sess:*"

OF_NO_DEAD_KEY = """NOT EXISTS (
    SELECT 1 FROM keys WHERE caps.scope LIKE 'key:%' AND id = SUBSTR(caps.scope, 5)
    AND (revoked = 1 OR expires_at <= ?)
)"""
_CAPPED_SCOPES = f"""SELECT DISTINCT scope FROM caps WHERE NOT EXISTS (
    SELECT 1 FROM keys WHERE scope LIKE 'sess:%' AND session = SUBSTR(scope, 6)
    AND (revoked = 1 OR expires_at <= ?)
) AND {OF_NO_DEAD_KEY} ORDER BY scope"""


class CapStatus(Output):
    """Money is in micro-dollars. `hard` includes this window's top-ups."""

    scope: str
    period: str
    hard: int
    spent: int
    held: int
    remaining: int
    resets_at: str | None
    source: str
    on_breach: str
    """Anything but `block` makes the cap soft."""


class Pause(Output):
    target: str
    key_id: str | None
    retry_after_sec: int
    reason: str


class Status(Output):
    killed: list[str]
    paused: list[Pause]
    scopes: list[CapStatus]
    spent_today_micros: int
    time_zone: str


class KeyPolicy(Output):
    providers: list[str]
    """Those whose real key Brake holds."""
    can_mint_sessions: bool
    expires_at: str | None


class Me(Output):
    key_id: str
    session_id: str | None
    agent_id: str | None
    killed: list[str]
    killed_providers: list[str]
    paused: list[Pause]
    scopes: list[CapStatus]
    policy: KeyPolicy


class StatusQuery(Input):
    scope: list[str] = []


def balances(tx: Tx, now: Rules, scopes: list[str]) -> list[CapBalance]:
    return Counters(tx, now, scopes, tx.now).balances(list(dict.fromkeys(scopes)))


def cap_statuses(tx: Tx, now: Rules, scopes: list[str] | None = None) -> list[CapStatus]:
    """Of these scopes, or of everything that can still spend, defaults included."""
    if scopes is None:
        scopes = [ORG, *(scope for (scope,) in tx.rows(_CAPPED_SCOPES, (tx.now, tx.now))), EACH_SESSION]
    return [
        CapStatus(
            each.cap.scope,
            each.cap.period,
            micros_down(each.limit),
            micros_up(each.counter.spent),
            micros_up(each.counter.held),
            micros_down(max(0, each.free)),
            optional_time(each.counter.ends),
            each.cap.source,
            each.cap.on_breach,
        )
        for each in balances(tx, now, scopes)
    ]


def optional_time(at: int) -> str | None:
    return None if at == FOREVER else iso(at)


def live_key(tx: Tx, context: Context) -> Key:
    """The caller's own key."""
    key = context.actor.key
    if key is None:
        raise messages.invalid_key("is missing")
    if refusal := rules.current(tx).dead_key(tx, key.payer()):
        raise refusal
    return key


@operation("GET", "/v1/status", READERS)
def status(context: Context, query: StatusQuery) -> Status:
    """Every cap in force with its spend, and what is killed or paused."""
    scopes = [check_scope(scope) for scope in query.scope] or None
    with context.store.read() as tx:
        now = rules.current(tx)
        today = totals.spent(tx, ORG, *now.window("day", tx.now))
        caps = cap_statuses(tx, now, scopes)
        return Status(sorted(now.kills), _pauses(tx), caps, micros_up(today), now.policy.org.time_zone)


@operation("GET", "/v1/me", ("key", "guest"))
def me(context: Context, _: Nothing) -> Me:
    """What the calling key may spend."""
    from brake.policy.credentials import Credentials
    from brake.policy.providers import all_providers

    with context.store.read() as tx:
        key = live_key(tx, context)
        now = rules.current(tx)
        scopes = key.payer().scopes()
        provider_scopes = [
            scope for (scope,) in tx.rows("SELECT DISTINCT scope FROM caps WHERE scope LIKE 'prov:%'")
        ]
        held = Credentials(
            now.policy, all_providers(now.policy, context.settings), context.environ
        ).lendable()
        return Me(
            key.id,
            key.session or None,
            key.agent or None,
            [scope for scope in scopes if scope in now.kills],
            [target.removeprefix("prov:") for target in now.kills if target.startswith("prov:")],
            [pause for pause in _pauses(tx) if pause.target == loops.subject(key.payer())],
            cap_statuses(tx, now, scopes + provider_scopes),
            KeyPolicy(held, bool(key.can_mint), optional_time(key.expires_at)),
        )


def _pauses(tx: Tx) -> list[Pause]:
    return [
        Pause(
            subject,
            subject[4:] if subject.startswith("key:") else None,
            ceil_div(ends - tx.now, SECOND),
            reason,
        )
        for subject, ends, reason in tx.rows(
            "SELECT subject, ends, reason FROM circuits WHERE ends > ?", (tx.now,)
        )
    ]

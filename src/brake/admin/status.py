"""What is in force now: every cap with its spend, the kills, and the paused callers."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from msgspec import UNSET, UnsetType

from brake.admin.operation import READERS, Context, Input, Nothing, Output, Role, operation
from brake.admin.quotas import QuotaLimit, QuotaStatus, quota_limit, quota_statuses
from brake.admin.session_state import (
    SessionState,
    SessionStop,
    sharing_a_stop,
    state_of,
    states_of,
)
from brake.core.money import ceil_div, micros_down, micros_up
from brake.core.scopes import AGENT, ALL_TRAFFIC, EACH_SESSION, KEY, PROVIDER, Scope, counts
from brake.core.windows import FOREVER, SECOND, Period, iso
from brake.ledger import conversations, histories, messages, rules, totals
from brake.ledger.counters import CapBalance, Counters
from brake.ledger.keys import Key
from brake.ledger.queries import caps as stored_caps
from brake.ledger.queries import keys as stored_keys
from brake.ledger.queries import kills as stored_kills
from brake.ledger.queries.keys import Names
from brake.ledger.queries.scopes import models_called
from brake.ledger.rules import Rules
from brake.ledger.store import Tx


class CapStatus(Output):
    """Money is in micro-dollars. `hard` includes this window's top-ups."""

    scope: str
    period: Period
    hard: int
    spent: int
    held: int
    remaining: int
    resets_at: str | None
    source: str
    on_breach: str
    """Anything but `block` makes the cap soft."""
    key_name: str | UnsetType = UNSET
    """If the scope is a key."""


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
    quotas: list[QuotaStatus] = []
    sessions: list[SessionState] = []
    """The live ones that are paused, or that a refusal has stopped."""


class KeyPolicy(Output):
    providers: list[str]
    """Those whose real key Brake can lend."""
    can_mint_sessions: bool
    expires_at: str | None
    upstreams: dict[str, str] = {}
    """The prefix of each upstream in the settings, by a digest of its address."""
    origins: list[str] = []
    """Where custom APIs and the settings' upstreams take HTTPS. A session intercepts calls to them."""
    strict: bool = False
    """The setting. A session then blocks the paid hosts that it cannot meter."""


class Me(Output):
    key_id: str
    session_id: str | None
    agent_id: str | None
    killed: list[str]
    killed_providers: list[str]
    paused: list[Pause]
    scopes: list[CapStatus]
    policy: KeyPolicy
    stopped: bool = False
    """It is killed or paused, or a cap on all of its session's calls stops them."""
    session: SessionState | None = None
    quotas: list[QuotaStatus] = []
    quota_limit: QuotaLimit | None = None
    killed_in_part: list[str] = []
    """Kills of models, and of coding agents that the session's command has started."""
    unused: list[str] = []
    """The capped patterns among `scopes` that none of the session's calls has been in."""


class StatusQuery(Input):
    scope: list[str] = []


def balances(tx: Tx, now: Rules, scopes: list[Scope]) -> list[CapBalance]:
    counters = Counters(tx, now, scopes, tx.now)
    return [each for scope in dict.fromkeys(scopes) for each in counters.balances((scope,))]


def cap_statuses(tx: Tx, now: Rules, scopes: list[Scope] | None = None) -> list[CapStatus]:
    """Of these scopes, or of everything that can still spend, defaults included."""
    if scopes is None:
        scopes = [ALL_TRAFFIC, *stored_caps.live_scopes(tx), EACH_SESSION]
    found = balances(tx, now, scopes)
    names = stored_keys.names(tx, (each.cap.scope.name_if(KEY) for each in found))
    return [
        CapStatus(
            each.cap.scope.text,
            each.cap.period,
            micros_down(each.limit),
            micros_up(each.counter.spent),
            micros_up(each.counter.held),
            micros_down(max(0, each.free)),
            optional_time(each.counter.ends),
            each.cap.source,
            each.cap.on_breach,
            names.get(each.cap.scope.name_if(KEY), Names()).key or UNSET,
        )
        for each in found
    ]


def caps_over(tx: Tx, now: Rules, scopes: list[Scope]) -> list[CapStatus]:
    """Those that bind a caller who is in all of these scopes."""
    return [cap for cap in cap_statuses(tx, now, scopes) if counts(scopes, Scope.of(cap.scope), cap.period)]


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


@operation("GET", "/v1/status", READERS, effect="reads")
def status(context: Context, query: StatusQuery) -> Status:
    """Every cap in force with its spend, and what is killed or paused."""
    scopes = [Scope.parse(scope) for scope in query.scope] or None
    with context.store.read() as tx:
        now = rules.current(tx)
        today = totals.spent(tx, ALL_TRAFFIC, *now.window("day", tx.now))
        caps = cap_statuses(tx, now, scopes)
        killed = sorted(target.text for target in now.kills)
        return Status(
            killed,
            _pauses(tx),
            caps,
            micros_up(today),
            now.policy.org.time_zone,
            quotas=quota_statuses(tx),
            sessions=_held_up(tx, now, scopes, context.actor.role),
        )


@operation("GET", "/v1/me", ("key",), effect="reads")
def me(context: Context, _: Nothing) -> Me:
    """What the calling key may spend."""
    from brake.policy.credentials import Credentials
    from brake.policy.providers import all_providers
    from brake.providers.apis import definition
    from brake.providers.gateways import digest

    upstreams = {digest(url): prefix for prefix, url in context.settings.base_urls.items()}
    with context.store.read() as tx:
        key = live_key(tx, context)
        now = rules.current(tx)
        session = state_of(tx, now, key, context.actor.role) if key.session else None
        stop = session.stop if session else None
        scopes = key.payer().scopes()
        in_part = [each for each in _scopes_in_part(tx, now, key, stop) if each not in scopes]
        lendable = Credentials(
            now.policy, all_providers(now.policy, context.settings), context.environ
        ).lendable()
        of_apis = (api.origin for api in definition.stored(now.policy))
        origins = _origins(of_apis, context.settings.base_urls.values())
        killed = [scope.text for scope in scopes if scope in now.kills]
        paused = [pause for pause in _pauses(tx) if pause.key_id == key.id]
        caps = caps_over(
            tx, now, [*scopes, *stored_caps.scopes_of_kind(tx, PROVIDER), *in_part, *_shares(tx, key)]
        )
        return Me(
            key.id,
            key.session or None,
            key.agent or None,
            killed,
            [target.name for target in now.kills if target.kind == PROVIDER],
            paused,
            caps,
            KeyPolicy(
                lendable,
                bool(key.can_mint),
                optional_time(key.expires_at),
                upstreams,
                origins,
                context.settings.strict,
            ),
            stopped=bool(killed or paused) or (stop is not None and Scope.of(stop.scope) in scopes),
            session=session,
            quotas=quota_statuses(tx, key),
            quota_limit=quota_limit(tx, key),
            killed_in_part=[scope.text for scope in in_part if scope in now.kills],
            unused=_unused_patterns(tx, now, key, stop),
        )


def _shares(tx: Tx, key: Key) -> list[Scope]:
    """Those that the sessions of a person's minting key come under."""
    agents = stored_caps.scopes_of_kind(tx, AGENT) if key.can_mint and key.user_name else []
    return [each for each in agents if each.sharer == key.user_name and key.agent in ("", each.whole.name)]


def _scopes_in_part(tx: Tx, now: Rules, key: Key, stop: SessionStop | None) -> list[Scope]:
    """Those besides providers that cover some of a key's calls, or might."""
    payers = (key.payer(client=each.client) for each in conversations.of_session(tx, key.session))
    clients = [scope for payer in payers for scope in payer.scopes() if scope.kind == AGENT]
    if stop and Scope.of(stop.scope).kind == AGENT:
        clients.append(Scope.of(stop.scope))
    return list(dict.fromkeys([*clients, *now.patterns]))


def _unused_patterns(tx: Tx, now: Rules, key: Key, stop: SessionStop | None) -> list[str]:
    if not (key.session and now.patterns):
        return []
    called, met = models_called(tx, key.session), stop and stop.scope
    return [each.text for each in now.patterns if each.text != met and not each.matches(*called)]


def _origins(of_apis: Iterable[str], base_urls: Iterable[str]) -> list[str]:
    from brake.providers.untouched import gateway_origin

    whole = {f"https://{url.netloc}" for url in map(urlsplit, of_apis) if url.scheme == "https"}
    return sorted(whole | {gateway_origin(url) for url in base_urls if urlsplit(url).scheme == "https"})


def _held_up(tx: Tx, now: Rules, scopes: list[Scope] | None, role: Role) -> list[SessionState]:
    wanted, troubled = set(scopes or [ALL_TRAFFIC]), histories.troubled_sessions(tx)
    keys, states = [], []
    for key, state in zip(troubled, states_of(tx, now, troubled, role), strict=True):
        stopped_by = [Scope.of(state.stop.scope)] if state.stop else []
        if wanted.intersection([*key.payer().scopes(), *stopped_by]):
            keys.append(key)
            states.append(state)
    children = sharing_a_stop(keys, states)
    return [
        each for each in states if each.state == "paused" or (each.stop and each.session_id not in children)
    ]


def _pauses(tx: Tx) -> list[Pause]:
    return [
        Pause(target.text, target.name_if(KEY) or None, ceil_div(ends - tx.now, SECOND), reason)
        for target, reason, ends in stored_kills.circuits(tx)
    ]

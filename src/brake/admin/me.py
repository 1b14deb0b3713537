"""What one key may spend, and what stops it. A session polls this."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from brake.admin.balances import CapStatus, caps_over
from brake.admin.operation import Context, Nothing, Output, operation
from brake.admin.quotas import QuotaLimit, QuotaStatus, quota_limit, quota_statuses
from brake.admin.session_state import SessionState, SessionStop, state_of
from brake.admin.status import Pause, loop_pauses
from brake.admin.times import optional_time
from brake.admin.visibility import live_key
from brake.core.scopes import AGENT, PROVIDER, Scope
from brake.ledger import conversations, rules
from brake.ledger.keys import Key
from brake.ledger.queries import caps as stored_caps
from brake.ledger.queries.scopes import models_called
from brake.ledger.rules import Rules
from brake.ledger.store import Tx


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
        paused = [pause for pause in loop_pauses(tx) if pause.key_id == key.id]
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
    """For a user's minting key: the capped `agent:NAME@USER` scopes that its sessions come under."""
    agents = stored_caps.scopes_of_kind(tx, AGENT) if key.can_mint and key.user_name else []
    return [each for each in agents if each.sharer == key.user_name and key.agent in ("", each.whole.name)]


def _scopes_in_part(tx: Tx, now: Rules, key: Key, stop: SessionStop | None) -> list[Scope]:
    """The coding agents and model patterns that cover some of a key's calls, or might."""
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

"""Phase 1: whose call this is, and whose provider key it will carry."""

from msgspec import Struct

from brake.agents import recognition
from brake.core import ids, relayed_keys
from brake.core.scopes import Payer
from brake.ledger import keys, messages
from brake.ledger.keys import Key
from brake.proxy.ingress.inbound import Inbound
from brake.proxy.state import ProxyState


class Caller(Struct, frozen=True, gc=False):
    payer: Payer
    key: Key | None = None
    """None for a keyless call."""
    borrows: bool = False
    """It has no provider key of its own, and may use one that Brake has."""


async def identify(state: ProxyState, inbound: Inbound) -> Caller:
    provider, presented, headers = inbound.route.provider, inbound.presented, inbound.request.headers
    if provider.key_field:
        await inbound.read_body()
    token = inbound.relayed_by or presented.token
    key = await state.ledger.key(token) if token else None
    borrows = presented.token == token and not presented.own
    if key is not None and key.session:
        others = [presented.token] if presented.token not in ("", token) else []
        if named := [*relayed_keys.inner(headers), *others]:
            key = keys.innermost(key, [await state.ledger.key(each) for each in named])
            borrows = not presented.own and (borrows or ids.digest(presented.token) == key.digest)
    client = recognition.coding_agent_of(headers)
    if (session := state.session) is not None:
        if key is not None and key.is_within(session):
            return Caller(key.payer(provider.id, client=client), key, borrows)
        has_session_key = key is not None and key.id == session.id
        is_known = has_session_key or inbound.is_vouched_for
        if not is_known and not ((presented.own or not provider.needs_key) and inbound.is_local):
            raise messages.invalid_key("is not this session's, and the call has no credential of its own")
        return Caller(session.payer(provider.id, client=client), session, has_session_key and borrows)
    if key is not None:
        run = key.session or await state.names.session(key, recognition.session_of(headers))
        return Caller(key.payer(provider.id, run, client), key, borrows)
    if token:
        raise messages.invalid_key("is unknown")
    if state.is_open() and (presented.own or provider.is_model_api) and inbound.is_local:
        agent = await state.names.agent(recognition.agent_of(headers))
        run = await state.names.session(None, recognition.session_of(headers))
        return Caller(Payer(provider.id, agent, run, client=client))
    raise messages.invalid_key("is missing")

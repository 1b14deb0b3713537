"""The way in for a client whose base URL is the proxy's address and a provider's prefix."""

from aiohttp.web import BaseRequest

from brake.core.relayed_keys import SESSION_HEADER
from brake.providers.metered_hosts import HOST_MARK
from brake.proxy.ingress import connect
from brake.proxy.ingress.inbound import Inbound
from brake.proxy.ingress.local import is_local
from brake.proxy.ingress.routes import find_route
from brake.proxy.state import ProxyState


async def accept(state: ProxyState, request: BaseRequest) -> Inbound:
    if request.raw_path.startswith(HOST_MARK):
        return await connect.accept_relayed(state, request)
    if request.raw_path.startswith("/custom/"):
        await state.ledger.refresh()  # A custom API's definition is in the ledger, and may just have changed.
    inbound = Inbound(state, request, find_route, is_local)
    inbound.relayed_by = request.headers.get(SESSION_HEADER, "").strip()
    return inbound

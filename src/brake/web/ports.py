"""What each port serves. On a port that takes calls, a request for no route here goes to the proxy."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec
from aiohttp.web import BaseRequest, Response

from brake.admin.minting import create_child
from brake.admin.operation import Operation
from brake.admin.registry import OPERATIONS
from brake.admin.sessions import end_session
from brake.admin.unmetered import record_hosts
from brake.core.errors import BrakeError
from brake.core.http_client import HEALTH
from brake.web import links, openapi
from brake.web.api import Api, error_response, json_response
from brake.web.router import Names, Route, Router


def proxy_port(api: Api) -> Router:
    control = (each for each in OPERATIONS if each.path.startswith("/control/"))
    routes = [*_probes(api), *api.routes(control), Route("*", "/control/{rest:.*}", _no_route)]
    return Router(routes, api.proxy.handle)


def admin_port(api: Api, dashboard: Iterable[Route], takes_calls: bool) -> Router:
    """With `takes_calls`, it is a standing server's only port."""
    routes = [
        *_probes(api),
        Route("*", "/v1/openapi.json", _openapi),
        *api.routes(OPERATIONS),
        links.route(api),
        *dashboard,
    ]
    return Router(routes, api.proxy.handle if takes_calls else partial(_no_route, names={}))


def session_port(api: Api) -> Router:
    """An embedded session's. Its agent can reach it, so no token loosens anything here."""
    operations = (_on_session_port(each) for each in OPERATIONS if each.path.startswith("/v1/"))
    routes = [Route("*", "/healthz", _health), *api.routes(operations), links.route(api)]
    return Router(routes, api.proxy.handle)


def _on_session_port(operation: Operation[Any, Any]) -> Operation[Any, Any]:
    if operation.effect != "loosens" or operation is end_session:
        return operation
    is_for_children = operation is create_child or operation is record_hosts
    return operation.only_for("key") if is_for_children else operation.only_for()


def _probes(api: Api) -> list[Route]:
    return [Route("*", "/healthz", _health), Route("*", "/readyz", partial(_readiness, api))]


async def _health(request: BaseRequest, names: Names) -> Response:
    return json_response(HEALTH)


async def _readiness(api: Api, request: BaseRequest, names: Names) -> Response:
    try:
        await api.proxy.ledger.probe()
    except BrakeError as error:
        return json_response(msgspec.json.encode({"ok": False, "message": error.message}), 503)
    return json_response(b'{"ok":true}')


async def _openapi(request: BaseRequest, names: Names) -> Response:
    return json_response(openapi.document())


async def _no_route(request: BaseRequest, names: Names) -> Response:
    return error_response(BrakeError("not_found", "There is no such route."))

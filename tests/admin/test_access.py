"""Who may call each route. The routes come from the served document, so a new one cannot be missed."""

import re

from tests.support.client import get

FOR_KEYS = {"GET /v1/me"}
FOR_SESSIONS = {"PUT /v1/me/pause", "DELETE /v1/me/pause"}
FOR_PARENTS = {"POST /v1/sessions/{keyId}/children"}  # Only for the session that the path names.
OWN_REPORTS = {"GET /v1/spend", "GET /v1/calls", "GET /v1/runs", "GET /v1/runs/{session}"}
FOR_TICKETS = {"POST /v1/tickets/redeem"}
OPEN_TO_LOCAL_CALLERS = {"GET /control/status", "GET /control/budget", "GET /control/kills"}
OPEN_TO_LOCAL_CALLERS |= {"POST /control/kill", "POST /control/resume"}
HIDDEN_FROM_VIEWERS = re.compile(r"/v1/tokens|/secret|/v1/verify|/v1/reconcile/{provider}$")


def routes(api):
    paths = get(api.server.api_url, "/v1/openapi.json").json["paths"]
    return {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}


def allowed(api, secret):
    """The routes that get past the door."""

    def status(route):
        method, path = route.split()
        return api.send(method, re.sub(r"{\w+}", "nothing", path), None, secret).status

    return {route for route in routes(api) if status(route) not in (401, 403)}


def test_each_route_admits_only_the_callers_that_it_should(api):
    minter = api.key(canMintSessions=True)
    session = api.make("/v1/sessions", {}, minter["token"])
    viewer = api.make("/v1/tokens", {"role": "viewer"})
    reads = {
        route for route in routes(api) if route.startswith("GET") and not HIDDEN_FROM_VIEWERS.search(route)
    }
    assert len(routes(api)) > 30
    assert allowed(api, "") == OPEN_TO_LOCAL_CALLERS
    assert allowed(api, "sbt_unknown") == allowed(api, "sb_live_unknown") == set()
    assert allowed(api, api.key()["token"]) == OWN_REPORTS | FOR_KEYS
    assert allowed(api, session["token"]) == OWN_REPORTS | FOR_KEYS | FOR_SESSIONS
    assert allowed(api, minter["token"]) == OWN_REPORTS | FOR_KEYS | {"POST /v1/sessions"}
    assert allowed(api, viewer["token"]) == reads - FOR_KEYS
    assert allowed(api, api.token) == routes(api) - FOR_KEYS - FOR_SESSIONS - FOR_PARENTS - FOR_TICKETS


def test_a_revoked_token_and_a_revoked_key_get_nowhere(api):
    token, key = api.make("/v1/tokens", {"role": "admin"}), api.key(canMintSessions=True)
    api.send("DELETE", f"/v1/tokens/{token['id']}")
    api.send("DELETE", f"/v1/keys/{key['id']}")
    assert allowed(api, token["token"]) == allowed(api, key["token"]) == set()


def test_the_proxys_port_serves_no_admin_route(api):
    assert get(api.server.url, "/v1/keys", {"Authorization": f"Bearer {api.token}"}).status == 404

"""Finds agents that are set to call something other than Brake. Only loopback addresses are ever asked."""

from collections.abc import Collection, Iterator, Mapping
from urllib.parse import urlsplit

from brake.agents.gateways import leads_to_brake
from brake.agents.profile import THE_ENVIRONMENT, Endpoint
from brake.agents.registry import PROFILES
from brake.core.http_client import is_brake
from brake.core.loopback import is_loopback
from brake.core.urls import bracketed
from brake.doctor.findings import Finding
from brake.providers.builtin import BUILT_IN


def check(environ: Mapping[str, str], in_sessions: Collection[str]) -> Iterator[Finding]:
    """`in_sessions` names the agents that start in a session, which follows them to a gateway or a cloud."""
    endpoints = [("clients", each) for each in _in_environment(environ)]
    for profile in PROFILES:
        followed = profile.name in in_sessions
        endpoints += [
            (profile.title, each) for each in profile.endpoints(environ) if each.service or not followed
        ]
    findings = [finding for caller, each in endpoints if (finding := _judge(caller, each, environ))]
    yield from findings or [
        Finding("endpoints", "ok", "No setting sends an agent to a gateway or cloud outside a session.")
    ]


def is_on_brake(endpoint: Endpoint, environ: Mapping[str, str]) -> bool:
    """Also if that Brake is not running, since its calls then fail."""
    _, origin = _host_and_origin(endpoint.url)
    return bool(origin) and (_is_brake_url(origin, environ) or leads_to_brake(endpoint.url.strip()))


def _is_brake_url(origin: str, environ: Mapping[str, str]) -> bool:
    return bool(origin) and origin == _host_and_origin(environ.get("BRAKE_URL", ""))[1]


def _judge(caller: str, endpoint: Endpoint, environ: Mapping[str, str]) -> Finding | None:
    sends = f"{endpoint.setting} in {endpoint.source} sends {caller} to"
    if endpoint.service:
        return Finding(
            "endpoints",
            "problem",
            f"{sends} {endpoint.service}, which Brake cannot meter.",
            "Remove that setting to use the provider's own API.",
        )
    if endpoint.cloud:
        message = f"{sends} {endpoint.cloud}, which is not Brake. Outside a session those calls have no cap."
        return Finding(
            "endpoints",
            "problem",
            message,
            "Use `brake enable` or `brake session`, or point its base URL at Brake.",
        )
    host, origin = _host_and_origin(endpoint.url)
    if _is_brake_url(origin, environ):
        return None
    if is_loopback(host):
        if answer := is_brake(origin):
            return None
        if answer is None:
            message = f"{sends} {origin}, where no Brake answers."
            return Finding("endpoints", "warning", message, "Run `brake start`, or remove that setting.")
    # The environment's gateway is meant for Brake to forward to, as a session does.
    return Finding(
        "endpoints",
        "warning" if endpoint.source == THE_ENVIRONMENT else "problem",
        f"{sends} {origin or 'an address'}, which is not Brake. Outside a session those calls have no cap.",
        "Use `brake enable` or `brake session`. "
        "Or point it at Brake, and add the gateway's format and baseUrl to providers.",
    )


def _host_and_origin(url: str) -> tuple[str, str]:
    """Any other part of a URL may be a secret."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return "", ""
    return host, host and f"{parts.scheme}://{bracketed(host)}{f':{port}' if port else ''}"


def _in_environment(environ: Mapping[str, str]) -> Iterator[Endpoint]:
    for provider in BUILT_IN:
        for name in provider.base_url_variables:
            # A local server's variable also says where it listens, and its models cost nothing.
            if environ.get(name, "").strip() and provider.needs_key:
                yield Endpoint(name, THE_ENVIRONMENT, environ[name])

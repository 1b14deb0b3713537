"""Finds agents that are set to call something other than Brake. Only loopback addresses are ever asked."""

import tomllib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from brake.core.http_client import is_brake
from brake.core.loopback import is_loopback
from brake.doctor import places
from brake.doctor.findings import Finding
from brake.session.agents.claude import DETOURS
from brake.session.agents.reading import read_settings, switched_on, table
from brake.session.environment import BASE_URL_VARIABLES

_ENVIRONMENT = "the environment"
_GEMINI_SERVICES = {"vertex-ai": "Google Vertex AI", "oauth-personal": "a Google login"}


class Setting(NamedTuple):
    agent: str
    name: str
    source: object
    url: str = ""
    service: str = ""
    """In place of a URL, a service that Brake cannot meter."""


def check(environ: Mapping[str, str]) -> Iterator[Finding]:
    readers = (_clients, _claude, _codex, _gemini, _opencode)
    findings = [
        finding for read in readers for setting in read(environ) if (finding := _judge(setting, environ))
    ]
    yield from findings or [Finding("endpoints", "ok", "No agent is set to an endpoint other than Brake.")]


def _judge(setting: Setting, environ: Mapping[str, str]) -> Finding | None:
    sends = f"{setting.name} in {setting.source} sends {setting.agent} to"
    if setting.service:
        return Finding(
            "endpoints",
            "problem",
            f"{sends} {setting.service}, which Brake cannot meter.",
            "Remove that setting to use the provider's own API.",
        )
    host, origin = _host_and_origin(setting.url)
    if origin and origin == _host_and_origin(environ.get("BRAKE_URL", ""))[1]:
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
        "warning" if setting.source == _ENVIRONMENT else "problem",
        f"{sends} {origin or 'an address'}, which is not Brake. Outside a session those calls have no cap.",
        "Point it at Brake, and give Brake that gateway as providers.NAME.baseUrl in its settings.",
    )


def _host_and_origin(url: str) -> tuple[str, str]:
    """Any other part of a URL may be a secret."""
    try:
        parts = urlsplit(url.strip())
        host, port = parts.hostname or "", parts.port
    except ValueError:
        return "", ""
    name = f"[{host}]" if ":" in host else host
    return host, host and f"{parts.scheme}://{name}{f':{port}' if port else ''}"


def _clients(environ: Mapping[str, str]) -> Iterator[Setting]:
    for name in BASE_URL_VARIABLES:
        if environ.get(name, "").strip():
            yield Setting("clients", name, _ENVIRONMENT, environ[name])


def _claude(environ: Mapping[str, str]) -> Iterator[Setting]:
    layers: dict[object, Mapping[str, Any]] = {_ENVIRONMENT: environ}
    for path in places.claude_settings(environ):
        variables = layers[path] = table(read_settings(str(path)), "env")
        if url := variables.get("ANTHROPIC_BASE_URL"):
            yield Setting("Claude Code", "ANTHROPIC_BASE_URL", path, str(url))
    for source, layer in layers.items():
        for name, service in DETOURS.items():
            if switched_on(layer.get(name)):
                yield Setting("Claude Code", name, source, service=service)


def _codex(environ: Mapping[str, str]) -> Iterator[Setting]:
    configs = {path: read_settings(str(path), tomllib.loads) for path in places.codex_settings(environ)}
    defined = {
        name: each for config in configs.values() for name, each in table(config, "model_providers").items()
    }
    for path, config in configs.items():
        config = config | table(config, "profiles", str(config.get("profile")))
        chosen = str(config.get("model_provider", "openai"))
        if url := table(defined, chosen).get("base_url"):
            yield Setting("Codex", "model_provider", path, str(url))
        elif chosen != "openai":
            yield Setting("Codex", "model_provider", path, service="another provider")
        elif url := config.get("openai_base_url"):
            yield Setting("Codex", "openai_base_url", path, str(url))


def _gemini(environ: Mapping[str, str]) -> Iterator[Setting]:
    if switched_on(environ.get("GOOGLE_GENAI_USE_VERTEXAI")):
        yield Setting("Gemini CLI", "GOOGLE_GENAI_USE_VERTEXAI", _ENVIRONMENT, service="Google Vertex AI")
    for path in places.gemini_settings(environ):
        selected = table(read_settings(str(path)), "security", "auth").get("selectedType")
        if selected and selected != "gemini-api-key":
            service = _GEMINI_SERVICES.get(str(selected), "another sign-in")
            yield Setting("Gemini CLI", "security.auth.selectedType", path, service=service)


def _opencode(environ: Mapping[str, str]) -> Iterator[Setting]:
    for path in places.opencode_settings(environ):
        for name, provider in table(read_settings(str(path)), "provider").items():
            if url := table(provider, "options").get("baseURL"):
                yield Setting("opencode", f"provider.{name[:60]}.options.baseURL", path, str(url))

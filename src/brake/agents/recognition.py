"""Which agent, session and thread a request comes from, by its headers."""

import re
from collections.abc import Mapping
from functools import lru_cache

_THREAD_HEADERS = (
    "x-claude-code-session-id",
    "x-claude-code-agent-id",
    "session-id",
    "thread-id",
    "x-opencode-session-id",
)
_SESSION_HEADERS = ("x-claude-code-session-id", "x-opencode-session-id", "session-id", "x-brake-session")
_AGENTS = (("claude-cli", "claude"), ("codex", "codex"), ("geminicli", "gemini"), ("opencode", "opencode"))


def thread_of(headers: Mapping[str, str]) -> list[str]:
    """What tells one of an agent's conversations from the others."""
    return [headers.get(name, "") for name in _THREAD_HEADERS]


def session_of(headers: Mapping[str, str]) -> str:
    for name in _SESSION_HEADERS:
        if value := headers.get(name):
            return _as_name(value)
    return ""


def agent_of(headers: Mapping[str, str]) -> str:
    if named := headers.get("x-relayplane-agent"):
        return _as_name(named)
    return client_of(headers)


def client_of(headers: Mapping[str, str]) -> str:
    """The calling program: `claude`, `codex`, `gemini`, `opencode`, or the first word of its user agent."""
    return _client(headers.get("user-agent", "")[:300], "originator" in headers)


@lru_cache(maxsize=256)
def _client(user_agent: str, has_originator: bool) -> str:
    product = user_agent.lower().partition("/")[0].partition(" ")[0]
    for start, name in _AGENTS:
        if product.startswith(start):
            return name
    return "codex" if has_originator else _as_name(product) or "unknown"


@lru_cache(maxsize=1024)
def _as_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "_", text[:128])

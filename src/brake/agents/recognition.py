"""Which agent, session and thread a request comes from, by its headers. These run on every call."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from brake.agents.carrying_on import CONVERSATION_ID
from brake.agents.profile import Headers, Profile, Refusals
from brake.agents.registry import PROFILES

if TYPE_CHECKING:
    from brake.formats.base import ToolStep

_THREAD_HEADERS = [name for each in PROFILES for name in (each.session_header, each.thread_header) if name]
# A header with no vendor's prefix, such as `session-id`, may be anyone's, so the others outrank it.
_SESSION_HEADERS = [
    *sorted(filter(None, (each.session_header for each in PROFILES)), key=lambda name: name[:2] != "x-"),
    "x-brake-session",
]
_BY_OWN_HEADER = [(each.own_header, each) for each in PROFILES if each.own_header]
_WITH_VENDORS_HEADER = [each for each in PROFILES if each.session_header.startswith("x-")]
_TIMEOUT_HEADERS = ("x-stainless-read-timeout", "x-stainless-timeout", "x-server-timeout")
_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]{1,20})?")
_USUAL_REFUSALS = Refusals()


def thread_of(headers: Headers) -> list[str]:
    """What tells one of an agent's conversations from the others."""
    return [headers.get(name, "") for name in _THREAD_HEADERS]


def session_of(headers: Headers) -> str:
    for name in _SESSION_HEADERS:
        if value := headers.get(name):
            return _as_name(value)
    return ""


def agent_of(headers: Headers) -> str:
    if named := headers.get("x-relayplane-agent"):
        return _as_name(named)
    return client_of(headers)


def client_of(headers: Headers) -> str:
    """The calling program: a profile's name, or the first word of its user agent."""
    return _client(headers)[0]


def coding_agent_of(headers: Headers) -> str:
    """A known agent's name, or nothing. A User-Agent that was set for a gateway does not hide one."""
    profile = _coding_agent(headers)
    return profile.name if profile else ""


def subagent_of(headers: Headers) -> str:
    """Its id, or nothing for a main thread. The names that agents give subagents come from the prompt."""
    if (profile := _coding_agent(headers)) is None or not profile.session_header:
        return ""
    session = headers.get(profile.session_header, "")
    if profile.parent_header and profile.parent_header in headers:
        return _as_name(session)
    thread = headers.get(profile.thread_header, "") if profile.thread_header else ""
    return "" if thread == session else _as_name(thread)


def patience(headers: Headers) -> float | None:
    """How many seconds a call may be kept waiting, if its client is known to time out.

    It is half of the timeout. A call that went out just as its client gave up and resent it would bill twice.
    """
    profile = _client(headers)[1]
    if profile and profile.resends_after:
        return profile.resends_after / 2
    for name in _TIMEOUT_HEADERS:
        if (stated := headers.get(name)) and _SECONDS.fullmatch(stated):
            return float(stated) / 2 or None
    return None


def refusals_for(headers: Headers) -> Refusals:
    profile = _client(headers)[1]
    return profile.refusals if profile else _USUAL_REFUSALS


def conversation_of(headers: Headers) -> tuple[str, str] | None:
    """A known agent's name, and the id by which it can go back to this conversation, if it sends one."""
    profile = _client(headers)[1]
    if profile is None or (profile.parent_header and profile.parent_header in headers):
        return None
    named = headers.get(profile.session_header, "") if profile.session_header else ""
    return profile.name, named if CONVERSATION_ID.fullmatch(named) else ""


def is_waiting(headers: Headers, step: "ToolStep") -> bool:
    """Whether the step is one of the calling agent's own ways to wait."""
    profile, (name, arguments) = _client(headers)[1], step.call
    tool = profile.waiting_tools.get(name) if profile else None
    return tool is not None and tool.only_waits(arguments) and not tool.has_failed(step.result)


def _coding_agent(headers: Headers) -> Profile | None:
    by_header = (each for each in _WITH_VENDORS_HEADER if each.session_header in headers)
    return _client(headers)[1] or next(by_header, None)


def _client(headers: Headers) -> tuple[str, Profile | None]:
    found = _by_user_agent(headers.get("user-agent", "")[:300])
    if found[1] is None:
        for header, profile in _BY_OWN_HEADER:
            if header in headers:
                return profile.name, profile
    return found


@lru_cache(maxsize=256)
def _by_user_agent(user_agent: str) -> tuple[str, Profile | None]:
    product = user_agent.lower().partition("/")[0].partition(" ")[0]
    for profile in PROFILES:
        if product.startswith(profile.user_agent):
            return profile.name, profile
    return _as_name(product) or "unknown", None


@lru_cache(maxsize=1024)
def _as_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "_", text[:128])

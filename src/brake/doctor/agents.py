"""Says whether each installed agent is capped when its plain command is typed in this shell. None is run."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from brake.admin.minting import SessionRequest
from brake.agents.profile import THE_ENVIRONMENT, Endpoint, Profile
from brake.agents.registry import PROFILES
from brake.core.errors import BrakeError
from brake.core.money import MICRO, amount_text
from brake.doctor.endpoints import is_on_brake
from brake.doctor.findings import Finding
from brake.policy.settings import file
from brake.policy.settings.model import SessionDefaults
from brake.session.always_on import lookup, wrappers
from brake.session.always_on.standing import is_installed, why_not_enabled


def check(environ: Mapping[str, str], settings_path: Path) -> Iterator[Finding]:
    try:
        defaults = file.load(settings_path).session
    except BrakeError:
        defaults = None  # The check of the settings says why.
    installed = _installed(environ)
    for profile in installed:
        if reason := why_not_enabled(profile.name, environ):
            message = f"A plain `{profile.name}` {_without_a_session(profile, environ)}."
            yield Finding("agents", "warning", message, reason)
        else:
            yield _in_a_session(profile, defaults)
    if not installed:
        names = ", ".join(profile.name for profile in PROFILES)
        message = (
            f"None of {names} is on PATH. A plain `claude`, or any other agent, is not capped until you run "
            "`brake enable`. Run any other program with `brake session -- COMMAND`."
        )
        yield Finding("agents", "ok", message)
    if defaults:
        yield from _ways_around(defaults, settings_path)


def in_sessions(environ: Mapping[str, str]) -> list[str]:
    """The names of the agents whose plain command starts a session."""
    return [each.name for each in _installed(environ) if not why_not_enabled(each.name, environ)]


def _installed(environ: Mapping[str, str]) -> list[Profile]:
    return [profile for profile in PROFILES if is_installed(profile.name, environ)]


def _in_a_session(profile: Profile, defaults: SessionDefaults | None) -> Finding:
    if defaults is None:
        message = f"A plain `{profile.name}` will not start, since its session cannot read the settings."
        return Finding("agents", "warning", message, "Mend the settings file.")
    micros = SessionRequest().budget_micros if defaults.budget is None else defaults.budget // MICRO
    message = f"A plain `{profile.name}` starts in a session, which may spend {amount_text(micros)}."
    return Finding("agents", "ok", message)


def _without_a_session(profile: Profile, environ: Mapping[str, str]) -> str:
    """What becomes of an agent that is not enabled, as the rest of a sentence about it."""
    found = lookup.find(profile.name, environ)
    if found.wrapper and not found.enabled:
        # The shell's function may still reach the wrapper, and a child process cannot see functions.
        return "may not be capped: it can start outside a session"
    if found.wrapper and not os.access(wrappers.python_of(found.wrapper), os.X_OK):
        return "will not start"
    endpoints = list(profile.endpoints(environ))
    if url := environ.get(profile.url_variable, "").strip():
        endpoints.append(Endpoint(profile.url_variable, THE_ENVIRONMENT, url))
    on_brake = [each for each in endpoints if is_on_brake(each, environ)]
    if not on_brake:
        return "is not capped: it starts outside a session, where no cap or kill reaches it"
    if len(on_brake) < len(endpoints):
        return "may not be capped: it starts outside a session, and only some of its settings lead to Brake"
    settings = " and ".join(f"{each.setting} in {each.source}" for each in on_brake)
    return (
        f"is capped only where it follows {settings} to Brake. "
        "It starts outside a session, so its other calls, and those of its tools, have no cap"
    )


def _ways_around(defaults: SessionDefaults, path: Path) -> Iterator[Finding]:
    if not defaults.intercept:
        message = (
            "session.intercept is off, so a session caps only the programs that read a base URL, "
            "and does not see which other paid hosts are called."
        )
        yield Finding("intercept", "warning", message, f"Remove session.intercept from {path}.")
    elif defaults.unmetered:
        message = f"session.unmetered lets every session call {', '.join(defaults.unmetered)} with no cap."
        yield Finding("intercept", "warning", message, f"Remove session.unmetered from {path}.")

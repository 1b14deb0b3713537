"""How a session speaks to the person, and what it says before its command starts."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from brake.admin.minting import Session, SessionRequest
from brake.core import paths
from brake.core.money import amount_text
from brake.core.scopes import AGENT, Scope
from brake.core.text import command, printable
from brake.intercept.hosts import HostSet
from brake.session.hosts import Host

_LOG_LINES_KEPT = 20


def say(lines: Iterable[str]) -> None:
    text = "".join(printable(line, 4000) + "\n" for line in lines)
    with suppress(OSError):  # The terminal may have closed.
        os.write(2, text.encode(errors="replace"))


class DeferredLog(logging.Handler):
    """Keeps the proxy's complaints until the command ends, since they would garble an agent's screen."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.lines: dict[str, None] = {}
        logging.getLogger().addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        wanted = record.name == "brake" and getattr(record, "event", "") != "alert"
        if wanted and len(self.lines) < _LOG_LINES_KEPT:
            self.lines["brake: " + record.getMessage().removeprefix("brake: ")] = None


def opening(
    host: Host, asked: SessionRequest, withheld: Collection[str], env: Mapping[str, str]
) -> Iterator[str]:
    session = host.session
    replaced = sorted(name for name in withheld if env.get(name) == session.token)
    removed = sorted(name for name in withheld if name not in env)
    line = f"brake: session {session.session_id} may spend {amount_text(session.budget_micros)}."
    if host.parent:
        line += f" It is a child of {host.parent.session}, whose budget it counts against too."
    elif replaced:
        line += f" The session key replaces {', '.join(replaced)}."
    if removed:
        line += f" Not passed on: {', '.join(removed)}."
    yield line
    for cap in host.allowed.scopes:
        if cap.remaining < session.budget_micros and cap.on_breach != "warn":
            yield f"brake: {cap.scope} has only {amount_text(cap.remaining)} left of its {cap.period} cap."
    for target in host.allowed.killed:
        yield f"brake: the kill switch is on for {target}, so calls will be refused."
    if (wanted := asked.day_budget_micros) is None:
        return
    if wanted != session.day_budget_micros or not session.has_day_cap:
        yield _day_cap_warning(session, wanted)


def _day_cap_warning(session: Session, wanted: int) -> str:
    scope = session.day_scope or Scope(AGENT, session.agent_id).text
    if not session.has_day_cap:
        return f"brake: warning: {scope} has no day cap, so --day-budget covers this session alone."
    change = command("cap", "set", scope, "--day", amount_text(wanted)[1:])
    is_applied = session.day_scope and wanted < session.day_budget_micros
    flag = "so --day-budget covers this session alone" if is_applied else "whatever --day-budget says"
    kept = amount_text(session.day_budget_micros)
    return f"brake: warning: {scope} keeps its day cap of {kept}, {flag}. An admin can run: {change}"


def withheld_keys(host: Host, unmetered: Collection[str], withheld: Collection[str]) -> Iterator[str]:
    """A warning for each provider that `--unmetered` lets by, while the command lacks its key."""
    named = HostSet(unmetered)
    for provider in host.providers:
        address = urlsplit(provider.base_url).hostname or ""
        names = [name for name in provider.key_names if name in withheld]
        if names and named.has(address, None):
            yield (
                f"brake: warning: {address} is unmetered, but the command does not get your {names[0]}. "
                f"To pass it on, run with --keep-env {names[0]}."
            )


def lock(allow_hosts: Iterable[str]) -> str:
    """Said at the start, since Brake may never see a failed connection to an IP address or a local port."""
    return (
        f"brake: the network is locked to {', '.join(['metered hosts', *allow_hosts])}. "
        "Any other host or local service needs --allow-host, as in --allow-host localhost:5432."
    )


def readable_admin_tokens() -> Iterator[str]:
    for path in paths.token_files():
        with suppress(OSError):
            if b'"adminToken"' in path.read_bytes():
                yield (
                    f"brake: warning: the agent can read the admin token in {path}, and could lift its own "
                    "caps with it. Use --isolate, or run the agent as another OS user."
                )

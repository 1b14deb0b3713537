"""A live session's command: it is connected, started among the parts that watch it, and waited for."""

import os
import tempfile
from collections.abc import Collection
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from brake.admin.minting import SessionRequest
from brake.agents import registry
from brake.agents.connection import Connection
from brake.agents.registry import AgentCommand
from brake.core import open_files, paths, start_up
from brake.session import (
    child,
    dotenv,
    environment,
    hosts,
    labels,
    limits,
    live_notices,
    parent,
    privacy,
    report,
    shims,
)
from brake.session.hosts import Host
from brake.session.options import Options

if TYPE_CHECKING:
    from brake.session.sandbox.lock import Network

CANNOT_START = 127


class Command(NamedTuple):
    argv: list[str]
    env: dict[str, str]
    secrets: Collection[str]
    """The values that were kept out of `env`."""


async def run_command(host: Host, asked: SessionRequest, options: Options, agent: AgentCommand | None) -> int:
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(_private_folder())
        interception = network = pauser = None
        if options.on_cap != "refuse":
            from brake.session.pause.pauser import Pauser

            pauser = Pauser(host, options.on_cap)
            host.pauser = pauser.calls
            if host.embedded:
                host.embedded.node.proxy.pauser = pauser.calls
        if options.intercept:
            start_up.import_aiohttp()
            from brake.session.interception import intercepted

            interception = await stack.enter_async_context(
                intercepted(host, options, limits.is_strict(host, asked), Path(folder))
            )
            if options.lock_network:
                from brake.session.sandbox.lock import locked

                network = await stack.enter_async_context(locked(interception.gate, interception.plan, host))
        if host.on_server and not network and (pauser or host.parent):
            from brake.session.server_relay import on_loopback

            await stack.enter_async_context(on_loopback(host))
        connection, environ = host.connection(folder, options.isolate), dict(os.environ)
        if interception:
            connection, environ = interception.apply(connection, environ)
        if options.wrap_up_percent:
            from brake.session import wrap_up

            stack.enter_context(wrap_up.watching(host, Path(folder), options.wrap_up_percent))
            connection = connection._replace(wraps_up=True)
        command = _connect(host, asked, options, agent, connection, environ)

        child.adopt_orphans()
        terminal = child.TerminalModes()
        try:
            # An agent that is connected already must not go through its shim as well.
            path = child.locate(command.argv[0], os.environ if agent else command.env)
            running = _start(path, command, connection, network)
        except OSError as problem:
            report.say([f"brake: cannot start {command.argv[0]!r}: {problem.strerror}."])
            return CANNOT_START
        open_files.raise_limit()  # After the start, so that the command keeps its own. No call is served yet.
        start_up.finish()
        if not (agent and os.isatty(2)):  # A line would garble an agent's screen.
            stack.enter_context(live_notices.watched(host))
        if host.parent:
            from brake.session import orphaning
            from brake.session.pause.tree import Tree

            stack.enter_context(orphaning.watched(host, host.parent, pauser.tree if pauser else Tree()))
        code = await (pauser.supervise(running) if pauser else running.wait())
        if code > 128 or (pauser and pauser.holds_command):
            terminal.restore()
        return code


def _connect(
    host: Host,
    asked: SessionRequest,
    options: Options,
    agent: AgentCommand | None,
    connection: Connection,
    environ: dict[str, str],
) -> Command:
    """Points the command at the session, and says what that changed."""
    alone = environment.left_alone(host.providers, options.command)
    keep = {*options.keep_env, *alone}
    if host.parent:
        keep |= host.parent.hand_down(environ, connection)
    if host.on_server:
        keep.update(hosts.follow_on_server(connection, environ))
    secrets = environment.secrets(os.environ, keep)
    privacy.conceal(secrets)
    env = environment.for_child(environ, connection, secrets, keep, alone) | connection.proxy_env
    env |= {"BRAKE_SESSION": host.session.session_id, "BRAKE_API_URL": host.api_url} | labels.for_children()
    opening = [*report.opening(host, asked, secrets, env), *host.unused_addresses(os.environ, alone)]
    opening += limits.notes(host, asked, options)
    opening += report.withheld_keys(host, options.unmetered, secrets)
    followed = dotenv.follow(options.command, env, connection, is_agent=agent is not None)
    opening += followed.notes
    host.by_key += followed.by_key
    argv = list(options.command)
    if agent:
        profile, first = agent
        argv[first:] = profile.connect(argv[first:], env, connection)
    else:
        registry.refuse_detours(env)
        registry.warn_of_own_proxies(env, connection)
        if connection.wraps_up:
            opening.append(registry.cannot_wrap_up(argv[0]))
    env["PATH"] = shims.install(registry.PROFILES, connection, env)
    if options.lock_network:
        opening.append(report.lock(options.allow_hosts))
    report.say(opening if options.isolate else [*opening, *report.readable_admin_tokens()])
    return Command(argv, env, secrets.values())


def _start(path: str, command: Command, connection: Connection, network: "Network | None") -> child.Child:
    if not connection.isolated:
        pid = child.spawn(path, command.argv, command.env)
        return child.Child(pid, pid)
    from brake.session.sandbox import launch

    return launch.start(path, command.argv, command.env, connection, command.secrets, network)


def _private_folder() -> tempfile.TemporaryDirectory[str]:
    """Beside the ledger, where no cleaner of /tmp removes it and another session's sandbox cannot see it."""
    room = parent.room_for_folder()
    paths.make_private_dir(room)
    return tempfile.TemporaryDirectory(prefix="", dir=room, ignore_cleanup_errors=True)

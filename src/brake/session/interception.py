"""Interception as one session has it: which hosts it opens, what its command is told, and what is kept."""

import asyncio
import logging
import os
import shutil
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from brake.admin.me import me
from brake.admin.operation import Nothing
from brake.admin.unmetered import SessionHosts, record_hosts
from brake.agents.connection import Connection
from brake.core.errors import BrakeError
from brake.intercept import meters
from brake.intercept.gate import Gate, intercepting
from brake.intercept.opener import Opener
from brake.intercept.plan import Plan, paid_patterns
from brake.providers import in_force
from brake.providers.metered_hosts import MeteredHosts
from brake.session import node_preload, proxy_variables
from brake.session.admin_thread import AdminThread
from brake.session.hosts import Host
from brake.session.options import Options

log = logging.getLogger("brake")

RECORD_SECONDS = 1.0
PARK_SECONDS = 0.5
"""The ledger knows of a stop this much sooner than the pauser, at most."""


class Interception(NamedTuple):
    gate: Gate
    watched: Collection[str]
    """Patterns of the hosts that must not go around the gate."""
    variables: dict[str, str]
    plan: Plan

    def apply(self, connection: Connection, environ: Mapping[str, str]) -> tuple[Connection, dict[str, str]]:
        """The two as the command should have them."""
        env = proxy_variables.without_exemptions(environ, self.watched, self.gate.url)
        proxy_env = self.variables | connection.no_proxy(env)
        hosts, locked = [*self.plan.metered], self.plan.locked
        connection = connection._replace(proxy_env=proxy_env, metered_hosts=hosts, locked=locked)
        return connection, env | proxy_env | node_preload.variables(env)


@asynccontextmanager
async def intercepted(
    host: Host, options: Options, strict: bool, folder: Path
) -> AsyncIterator[Interception]:
    """`folder` is the session's. What the gate saw is in `host.tally`."""
    descriptors = in_force.descriptors(host.settings.providers, host.custom_ids)
    metered = MeteredHosts(descriptors, host.settings.providers, host.allowed.policy.origins)
    plan = Plan(
        metered.patterns,
        os.environ,
        unmetered=[*options.unmetered, *_hosts_of_kept_keys(host, options.keep_env)],
        strict=strict or host.allowed.policy.strict,
        allow_hosts=options.allow_hosts if options.lock_network else None,
    )
    opener = Opener(metered, _meter(host, options.isolate), os.environ)
    # A process that outlives the session needs its roots still. None outlives a sandbox.
    trust_folder = folder / "trust" if options.isolate else folder.with_name(f"{folder.name}-trust")
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(_recording(host))
        stack.push_async_callback(_close, opener, host)
        trust_folder.mkdir(0o700)
        removal = stack.enter_context(ExitStack())
        removal.callback(shutil.rmtree, trust_folder, ignore_errors=True)
        is_stopped = partial(_stays_stopped, AdminThread("stop-check"), host)
        gate = await stack.enter_async_context(intercepting(plan, opener, host.tally, is_stopped))
        variables = proxy_variables.for_proxy(os.environ, gate.url)
        if plan.locked:  # The command cannot reach the user's own proxy.
            variables |= proxy_variables.for_plain_http(os.environ, gate.url)
        variables |= proxy_variables.for_trust(os.environ, opener.ca_pem, trust_folder)
        watched = [*metered.names, *(f"*.{name}" for name in metered.names), *paid_patterns()]
        yield Interception(gate, [*watched, *plan.unmetered], variables, plan)
        if not options.isolate and await gate.linger([trust_folder]):
            removal.pop_all()


def _meter(host: Host, isolated: bool) -> meters.Meter:
    if host.embedded:
        return meters.InProcess(host.embedded.node.proxy, isolated)
    return meters.OnServer(host.url, host.session.token, os.environ, host.pauser, host.session.key_id)


async def _is_stopped(admin: AdminThread, host: Host) -> bool:
    """For the paid calls that the ledger never sees. Also true if the key is dead, or there is no answer."""
    try:
        now = await admin.call(host.own, me, Nothing())
    except (BrakeError, TimeoutError):
        return True
    return now.stopped or bool(now.killed)  # An older server tells only of kills.


async def _stays_stopped(admin: AdminThread, host: Host) -> bool:
    """Sits out a pause, so that a paid tunnel waits with the command and is not cut or refused."""
    pauser = host.pauser
    while await _is_stopped(admin, host):
        if not (pauser and pauser.waits):
            return True
        if not pauser.is_pausing:
            await asyncio.sleep(PARK_SECONDS)
        if not pauser.is_pausing:
            return await _is_stopped(admin, host)
        await pauser.unpaused()
    return False


def _hosts_of_kept_keys(host: Host, names: Collection[str]) -> list[str]:
    """`--keep-env` promises a way round the cap."""
    present = {name for name in names if os.environ.get(name, "").strip()}
    kept = [each for each in host.providers if not present.isdisjoint(each.key_names)]
    return MeteredHosts(kept, host.settings.providers).patterns


async def _close(opener: Opener, host: Host) -> None:
    if host.embedded:
        await host.embedded.drain()  # A call whose client has gone may still give its exact cost.
    await opener.close()
    for trouble in opener.troubles():
        host.tally.trouble(*trouble)


@asynccontextmanager
async def _recording(host: Host) -> AsyncIterator[None]:
    """Stores the paid hosts as they turn up, so that a session which is killed outright leaves them too."""
    stored = SessionHosts(host.session.key_id)

    async def store() -> None:
        nonlocal stored
        seen = SessionHosts(stored.key_id, tuple(host.tally.unmetered), tuple(host.tally.blocked))
        if seen != stored:
            await asyncio.to_thread(host.minter.call, record_hosts, seen)
            stored = seen

    async def keep_storing() -> None:
        with suppress(BrakeError):  # The end of the session tries again, and reports it.
            while True:
                await asyncio.sleep(RECORD_SECONDS)
                await store()

    storing = asyncio.create_task(keep_storing())
    try:
        yield
    finally:
        storing.cancel()
        try:
            await store()
        except BrakeError as error:
            log.warning("warning: this run's paid hosts were not stored for brake doctor. %s", error.cause)

"""One session, from minting its key to its summary."""

import os
import time

import uvloop

from brake.admin.minting import SessionRequest
from brake.agents import registry
from brake.agents.registry import AgentCommand
from brake.core.errors import BrakeError
from brake.session import (
    carry_on,
    child,
    closing,
    ending,
    environment,
    labels,
    minting,
    parent,
    report,
)
from brake.session.always_on import lookup
from brake.session.command import CANNOT_START, run_command
from brake.session.hosts import Host
from brake.session.options import Options


def run(asked: SessionRequest, options: Options) -> int:
    """Returns the exit code. Raises if the session, its connection or its sandbox cannot be set up."""
    lookup.drop_wrappers(os.environ)
    log = report.DeferredLog()
    agent = registry.started_by(options.command)
    program = agent.profile.name if agent else options.command[0]
    labelled = labels.with_defaults(asked, program, is_child=options.parent is not None)
    if options.parent:
        parent.drop_shims(os.environ)
    elif agent and options.intercept and not options.isolate:  # An isolated agent can write its own settings.
        os.environ.update(agent.profile.network(os.environ))
    started = time.time()
    if minting.wants_server(asked):
        host, code = _on_server(labelled, asked, options, agent)
    else:
        host, code = _in_process(labelled, options, agent)
    lines = [
        *host.receipt,
        *log.lines,
        *closing.connections(host.tally),
        *closing.lines(host, options, ran=code != CANNOT_START),
        *carry_on.lines(host.outcome, options, started),
    ]
    summary = closing.summary(host, code)
    if options.summary_file:
        try:
            options.summary_file.write_text(summary + "\n")
        except OSError as problem:
            lines.append(f"brake: cannot write {options.summary_file}: {problem.strerror}.")
    report.say(["", *lines, summary])  # The command may have left a line unfinished.
    return code


def _in_process(asked: SessionRequest, options: Options, agent: AgentCommand | None) -> tuple[Host, int]:
    environ = environment.with_usual_names(os.environ)
    if agent and not options.isolate:  # An isolated agent can write its own settings.
        environ |= agent.profile.upstream(os.environ)

    async def serve() -> tuple[Host, int]:
        provider = agent.profile.provider if agent else ""
        async with minting.in_process(asked, environ, options.program, provider, options.isolate) as host:
            code = await run_command(host, asked, options, agent)
            if host.embedded:
                await host.embedded.stop_serving()
            return host, ending.conclude(host, code, options)

    child.hold_signals()
    return uvloop.run(serve())


def _on_server(
    asked: SessionRequest, typed: SessionRequest, options: Options, agent: AgentCommand | None
) -> tuple[Host, int]:
    if options.parent:
        host = minting.mint_in_parent(asked, options.parent)
    else:
        host = minting.mint_on_server(asked, typed, options.program)
    child.hold_signals()
    try:
        code = uvloop.run(run_command(host, asked, _supported(host, options), agent))
    except BaseException:
        host.end()
        raise
    return host, ending.conclude(host, code, options)


def _supported(host: Host, options: Options) -> Options:
    """Checks `--on-cap` against a server of the first release, which does not report a session's state.

    `ask` falls back to `refuse` with a warning, since `brake enable` chooses it without being asked.
    """
    if options.on_cap == "refuse" or host.allowed.session is not None:
        return options
    cause = f"the server at {host.url} is too old for --on-cap {options.on_cap}."
    if options.on_cap != "ask":
        advice = "The command was not run. Upgrade the server, or use --on-cap refuse."
        raise BrakeError("failed", f"brake: {cause}", advice=advice)
    report.say([f"brake: warning: {cause} At a cap, calls are refused."])
    return options._replace(on_cap="refuse")

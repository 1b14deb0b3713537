"""The agents that Brake knows. Every list of agents, and of their variables and files, comes from here."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from brake.agents.carrying_on import CONVERSATION_ID
from brake.agents.connection import Connection
from brake.agents.interception import warn_of_diversion
from brake.agents.profile import Environment, Profile
from brake.agents.profiles import claude, codex, gemini, opencode
from brake.agents.reading import switched_on, unmetered

PROFILES = [claude.PROFILE, codex.PROFILE, gemini.PROFILE, opencode.PROFILE]

BY_NAME = {profile.name: profile for profile in PROFILES}

_PACKAGE_RUNNERS = {"npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "bun"}


class AgentCommand(NamedTuple):
    profile: Profile
    first_argument: int
    """The position in the command of the agent's own first argument."""


def started_by(command: Sequence[str]) -> AgentCommand | None:
    """The agent that `command` starts, by its name, its path or its package."""
    program = os.path.basename(command[0])
    if program in BY_NAME:
        return AgentCommand(BY_NAME[program], 1)
    if program in _PACKAGE_RUNNERS:
        by_name = BY_NAME | {profile.package: profile for profile in PROFILES}
        for position, word in enumerate(command[1:], 1):
            if word.startswith("-") or word in ("exec", "dlx", "x"):
                continue
            package = word[:1] + word[1:].partition("@")[0]  # Without its version.
            first = position + 1 + (tuple(command[position + 1 : position + 2]) == ("--",))
            return AgentCommand(by_name[package], first) if package in by_name else None
    return None


def carry_on(client: str, conversation: str) -> list[str]:
    """The interactive command that goes back to a conversation, or to the latest if its id is unknown."""
    known = conversation if CONVERSATION_ID.fullmatch(conversation) else ""
    return [client, *BY_NAME[client].resuming.arguments([], known, False)] if client in BY_NAME else []


def cannot_wrap_up(program: str) -> str:
    """What to say at the start of a command that is not an agent."""
    *others, last = BY_NAME
    return (
        f"brake: {os.path.basename(program)} has no hooks, so it cannot be told to wrap up. "
        f"Only {', '.join(others)} and {last} can, if it starts them by name."
    )


def refuse_detours(env: Environment) -> None:
    """For a command that is no agent. It may hold an agent or an SDK that obeys these, past any shim."""
    for profile in PROFILES:
        for name, service in profile.detours.items():
            if switched_on(env.get(name)):
                advice = f"Remove {name} from the environment."
                raise unmetered(f"a command that is set to use {service}", advice)


def warn_of_own_proxies(env: Environment, connection: Connection) -> None:
    """For a command that is no agent. If it starts one by path, no shim outranks that agent's settings."""
    for profile in PROFILES:
        for source, variables in profile.saved_variables(env).items():
            warn_of_diversion(connection, f"{profile.title}, if it is started by path,", variables, source)

"""The agents that an environment alone does not send through the proxy, one module each.

None of them writes to the user's own settings. Shims load them on every start, so they import little.
"""

import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Protocol, cast

from brake.session.agents.reading import switched_on, unmetered
from brake.session.route import Route

PACKAGES = {
    "@anthropic-ai/claude-code": "claude",
    "@openai/codex": "codex",
    "@google/gemini-cli": "gemini",
    "opencode-ai": "opencode",
}
NAMES = tuple(PACKAGES.values())
PACKAGE_RUNNERS = {"npx", "bunx", "pnpx", "npm", "pnpm", "yarn", "bun"}


class Agent(Protocol):
    def upstream(self, env: Mapping[str, str]) -> dict[str, str]:
        """The gateway that the user's settings send this agent to, as the variables that would name it."""

    def connect(self, args: list[str], env: dict[str, str], route: Route) -> list[str]:
        """Edits `env` and returns the arguments to run with. Raises if the calls could not be metered."""


def load(name: str) -> Agent:
    return cast(Agent, import_module(f"{__name__}.{name}"))


def refuse_detours(env: Mapping[str, str]) -> None:
    """For any other command: it may hold an agent or an SDK that obeys these, and that no shim reaches."""
    from brake.session.agents.claude import DETOURS

    for name, service in (DETOURS | {"GOOGLE_GENAI_USE_VERTEXAI": "Google Vertex AI"}).items():
        if switched_on(env.get(name)):
            raise unmetered(f"a command that is set to use {service}", f"Remove {name} from the environment.")


def recognize(command: Sequence[str]) -> tuple[Agent, int] | None:
    """The agent that `command` starts, and the position of the agent's own first argument."""
    program = os.path.basename(command[0])
    if program in NAMES:
        return load(program), 1
    if program in PACKAGE_RUNNERS:
        for position, word in enumerate(command[1:], 1):
            if word.startswith("-") or word in ("exec", "dlx", "x"):
                continue
            package = word[:1] + word[1:].partition("@")[0]
            name = PACKAGES.get(package, package)
            start = position + 1 + (tuple(command[position + 1 : position + 2]) == ("--",))
            return (load(name), start) if name in NAMES else None
    return None

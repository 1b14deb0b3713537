"""What a profile says about its agent."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from brake.agents.carrying_on import Resuming
from brake.agents.connection import Connection
from brake.agents.waiting import WaitingTool

Environment = Mapping[str, str]
Headers = Mapping[str, str]

THE_ENVIRONMENT = "the environment"


class Files(NamedTuple):
    """Where an agent keeps things, as seen from the current folder. Many of these paths will not exist."""

    settings: Sequence[str] = ()
    logins: Sequence[str] = ()
    others: Sequence[str] = ()
    """Any other file in which people keep keys."""
    state_folders: Sequence[str] = ()
    """The agent must be able to write to these, and to `state_files`, even in the sandbox."""
    state_files: Sequence[str] = ()

    def may_hold_keys(self) -> list[str]:
        return [*self.settings, *self.logins, *self.others]


class Endpoint(NamedTuple):
    """A setting that says where calls go."""

    setting: str
    source: str
    """A file, or `THE_ENVIRONMENT`."""
    url: str = ""
    service: str = ""
    """In place of a URL, a service that Brake cannot meter."""
    cloud: str = ""
    """Or a cloud's own address, which a session replaces."""


class Refusals(NamedTuple):
    """What a refusal needs so that the agent stops at once and shows why. The defaults suit the SDKs."""

    stopping_status: Callable[[int, Headers], int] = lambda status, headers: status
    """The status to send for a final refusal on a model API, given its usual one."""
    wording: Callable[[str], str] = lambda text: text
    shows_outer_message: bool = False
    """It shows the body's own `message`, not the one in `error`, so the advice must be there too."""
    omit_fields: bool = False
    """A final refusal must leave out its amounts and ids."""
    openai_codes: Mapping[int, str] = {}
    """By status, the `error.code` to send in OpenAI's format."""


def never_retried(status: int, headers: Headers) -> int:
    """The `stopping_status` for an agent that retries a 429 or a 503 whatever `x-should-retry` says."""
    return 402 if status in (429, 503) else status


class Profile(NamedTuple):
    name: str
    """Its program, and its name in reports."""
    title: str
    package: str
    """Its npm package."""
    user_agent: str
    """How its User-Agent header starts, in lower case."""
    connect: Callable[[list[str], dict[str, str], Connection], list[str]]
    """Edits the environment and returns the arguments to run with. Raises if calls could not be metered.

    It belongs in the module that has the `PROFILE`, which is how a shim finds that module.
    """
    files: Callable[[Environment], Files]
    endpoints: Callable[[Environment], Iterable[Endpoint]]
    """Each of its settings that says where it calls."""
    resuming: Resuming
    upstream: Callable[[Environment], dict[str, str]] = lambda env: {}
    """The gateway that the user's own settings send it to, as the variables that would name it."""
    network: Callable[[Environment], dict[str, str]] = lambda env: {}
    """The proxy and trust variables in the user's own settings for it, which Brake's tunnel has to obey."""
    saved_variables: Callable[[Environment], Mapping[str, Mapping[str, object]]] = lambda env: {}
    """By file, the variables that it prefers to those in its environment."""
    provider: str = ""
    """The prefix of the provider that it calls, unless it calls many."""
    url_variable: str = ""
    """The variable from which it takes that provider's address outside a session, if it obeys one."""
    own_header: str = ""
    """A header that tells the agent when its User-Agent does not. Header names are in lower case."""
    session_header: str = ""
    thread_header: str = ""
    """Tells a subagent's conversation from the others in the session."""
    parent_header: str = ""
    """Is sent by a subagent that has a `session_header` of its own."""
    waiting_tools: Mapping[str, WaitingTool] = {}
    resends_after: float | None = None
    """The seconds of silence after which it sends a call again, if its requests do not say."""
    refusals: Refusals = Refusals()
    detours: Mapping[str, str] = {}
    """Variables that send it, and its maker's SDKs, past the base URL, each with the service it names."""

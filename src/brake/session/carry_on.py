"""After a run that ended at a cap: the command that carries on its conversation in a new session."""

import os
import shlex
from collections.abc import Iterator

from brake.admin.sessions import SessionSummary
from brake.agents import registry
from brake.agents.arguments import has_flag
from brake.agents.carrying_on import CONVERSATION_ID, sort_flags
from brake.agents.profile import Profile
from brake.core.errors import BrakeError
from brake.ledger.conversations import Conversations
from brake.session.options import Options

_CAPS = ("budget_exceeded", "quota_reached")


def lines(outcome: SessionSummary | BrakeError, options: Options, started: float) -> Iterator[str]:
    """`started` is when the session began, as `time.time` has it."""
    if isinstance(outcome, BrakeError) or not _met_a_cap(outcome):
        return
    seen = {each.client: each for each in outcome.conversations if each.client in registry.BY_NAME}
    if agent := registry.started_by(options.command):
        profile, first = agent
        program, args = options.command[:first], options.command[first:]
    elif seen:  # A script started it, with arguments that only the script knows.
        profile, args = registry.BY_NAME[next(iter(seen))], ()
        program = [profile.name]
    else:
        return
    resuming = profile.resuming
    if has_flag(args, *resuming.unsaved):
        yield f"brake: {profile.title} was told not to save this conversation, so it cannot be carried on."
        return
    headless, flags = resuming.is_headless(args), sort_flags(resuming, args)
    conversation = _conversation(profile, seen.get(profile.name), headless, started)
    command = [*program, *resuming.arguments(flags.kept, conversation, headless)]
    which = "this conversation" if conversation and agent else f"{profile.title}'s latest conversation"
    yield f"brake: to carry on {which} in a new session, run:"
    yield "  " + shlex.join([options.program, "session", *options.flags, "--", *command])
    if flags.left_out:
        yield f"brake: that leaves out {', '.join(flags.left_out)}. Add what you still need."


def _met_a_cap(outcome: SessionSummary) -> bool:
    """Some agents end without another call after a reply that was cut short."""
    return outcome.stopped_by.type in _CAPS if outcome.stopped_by else bool(outcome.cut_replies)


def _conversation(profile: Profile, seen: Conversations | None, headless: bool, started: float) -> str:
    """A headless run has one conversation. Any later one is that of an agent which it started."""
    named = seen and (seen.first if headless else seen.latest)
    found = named or profile.resuming.find(os.environ, started)
    return found if CONVERSATION_ID.fullmatch(found) else ""

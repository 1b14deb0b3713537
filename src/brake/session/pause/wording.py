"""What the pauser tells the person who started the run."""

from collections.abc import Iterator
from datetime import datetime

from brake.admin.session_state import SessionStop
from brake.core.errors import BrakeError
from brake.core.text import capitalized


def paused(stop: SessionStop | None, cause: BrakeError) -> Iterator[str]:
    """`stop` is missing if the server could not be asked."""
    if stop is None:
        yield f"brake: paused. {cause.advice}"
        return
    yield f"brake: paused. It waits for {stop.waits_for}."
    if stop.resets_at:
        yield reset(stop.resets_at)
    if stop.command:
        yield f"To let it go on now: {stop.command}"


def reset(resets_at: str) -> str:
    return f"It goes on by itself on {datetime.fromisoformat(resets_at).astimezone():%a %d %b at %H:%M %Z}."


def not_stopped(problem: OSError) -> str:
    return f"brake: warning: the command could not be stopped ({problem.strerror}), so only its calls wait."


def ended(refusal: BrakeError) -> str:
    """A STOP's last sentence is meant for the agent."""
    cause = refusal.cause.removeprefix("STOP. ").partition(" Do not retry")[0]
    return f"brake: ended the command and all that it started. {capitalized(cause)}"

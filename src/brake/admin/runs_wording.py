"""A run and its receipt in words, for the terminal and the dashboard."""

from brake.admin.runs import RunView
from brake.admin.runs_cache import Caching
from brake.admin.runs_receipt import ChildPart, ConversationPart, ModelPart, Part, SubagentPart
from brake.core.money import cost_text
from brake.core.text import counted

MAIN_THREAD = "main thread"

_STOPPED_BY = {
    "budget_exceeded": "a cap",
    "killed": "a kill",
    "loop_detected": "the loop breaker",
    "quota_reached": "a quota",
    "unpriced_route": "a call with no price",
}


def what_ran(run: RunView) -> str:
    """As in `claude`, or `claude in night.sh`."""
    if run.client and run.program and run.client != run.program:
        return f"{run.client} in {run.program}"
    return run.program or run.client or run.agent or "unknown"


def outcome(run: RunView) -> str:
    """As in `running`, `stopped by a cap` or `ended by a cap, exit 3`."""
    words: str = "expired" if run.expired and not run.stopped_by else run.state
    if run.stopped_by:
        words += f" by {_STOPPED_BY.get(run.stopped_by, 'a refusal')}"
    return f"{words}, exit {run.exit_code}" if run.exit_code else words


def part_name(part: Part) -> str:
    match part:
        case _ if part.rest:
            return "all others"
        case ModelPart():
            return part.model or "no model"
        case SubagentPart():
            return part.subagent or MAIN_THREAD
        case ConversationPart():
            return f"{(part.conversation or '')[:8]} ({part.subagent or MAIN_THREAD})"
        case ChildPart():
            return f"{part.session} ({part.program or part.agent})"
    raise TypeError(type(part))


def cache_sentences(cache: Caching) -> list[str]:
    sentences = [f"Caching saved {cost_text(cache.saved_micros)}."] if cache.saved_micros else []
    if cache.lost_calls:
        cost = f", which cost about {cost_text(cache.lost_micros)} more" if cache.lost_micros else ""
        again = f"{counted(cache.lost_calls, 'call')} paid again for {counted(cache.lost_tokens, 'token')}"
        sentences.append(f"The cache was lost: {again}{cost}.")
    return sentences

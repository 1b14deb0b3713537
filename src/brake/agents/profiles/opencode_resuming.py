"""How opencode goes back to a conversation."""

from collections.abc import Sequence

from brake.agents.carrying_on import PROMPT, Flags, Resuming
from brake.agents.reading import take_option

_VALUED = "-m --model --agent --variant --format --dir --log-level"


def _arguments(kept: list[str], conversation: str, headless: bool) -> list[str]:
    which = ["--session", conversation] if conversation else ["--continue"]
    return ["run", *kept, *which, PROMPT] if headless else [*kept, *which]


def _is_headless(args: Sequence[str]) -> bool:
    words = (
        word for word in take_option(list(args), *_VALUED.split(), "--prompt")[1] if not word.startswith("-")
    )
    return next(words, "") == "run"


RESUMING = Resuming(
    _arguments,
    _is_headless,
    kept=Flags("--auto --pure --thinking --print-logs", _VALUED),
    spent=Flags("-c --continue --fork", "-s --session --prompt --command --title -f --file"),
)

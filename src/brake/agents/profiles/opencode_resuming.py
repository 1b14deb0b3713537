"""How opencode goes back to a conversation."""

from brake.agents.arguments import subcommand
from brake.agents.carrying_on import PROMPT, Flags, Resuming

_VALUED = "-m --model --agent --variant --format --dir --log-level"


def _arguments(kept: list[str], conversation: str, headless: bool) -> list[str]:
    which = ["--session", conversation] if conversation else ["--continue"]
    return ["run", *kept, *which, PROMPT] if headless else [*kept, *which]


RESUMING = Resuming(
    _arguments,
    is_headless=lambda args: subcommand(args, *_VALUED.split(), "--prompt") == "run",
    kept=Flags("--auto --pure --thinking --print-logs", _VALUED),
    spent=Flags("-c --continue --fork", "-s --session --prompt --command --title -f --file"),
)

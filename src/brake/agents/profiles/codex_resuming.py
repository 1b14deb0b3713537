"""How Codex goes back to a conversation."""

import re

from brake.agents.arguments import subcommand
from brake.agents.carrying_on import PROMPT, Flags, Resuming

_VALUED = (
    "-m --model -p --profile -s --sandbox -a --ask-for-approval -C --cd --add-dir -c --config --enable "
    "--disable --local-provider --color --output-schema -o --output-last-message"
)
_PLAIN_OVERRIDE = (
    r"""(?!.*(?:key|token|secret|password|auth|header|env|instructions))[\w.-]+=["']?[\w.-]*["']?"""
)


def _arguments(kept: list[str], conversation: str, headless: bool) -> list[str]:
    which = ["resume", conversation or "--last"]
    return ["exec", *kept, *which, PROMPT] if headless else [*which, *kept]


RESUMING = Resuming(
    _arguments,
    is_headless=lambda args: subcommand(args, *_VALUED.split()) in ("exec", "e"),
    kept=Flags(
        "--skip-git-repo-check --dangerously-bypass-approvals-and-sandbox --yolo --full-auto "
        "--dangerously-bypass-hook-trust --oss --json --search --trust --strict-config --ignore-user-config "
        "--ignore-rules --no-alt-screen --no-daemon --approve-for-me",
        _VALUED,
    ),
    spent=Flags("--last --all", "-i --image"),
    may_show=lambda flag, value: (
        flag not in ("-c", "--config") or bool(re.fullmatch(_PLAIN_OVERRIDE, value, re.I))
    ),
    unsaved=["--ephemeral"],
)

"""How Claude Code goes back to a conversation."""

from brake.agents.arguments import has_flag
from brake.agents.carrying_on import PROMPT, Flags, Resuming
from brake.agents.profiles.claude_settings import is_inline

_JSON_OR_FILE = ("--settings", "--mcp-config", "--agents")


def _arguments(kept: list[str], conversation: str, headless: bool) -> list[str]:
    which = ["--resume", conversation] if conversation else ["--continue"]
    return [*kept, *which, *(["-p", PROMPT] if headless else [])]


RESUMING = Resuming(
    _arguments,
    is_headless=lambda args: has_flag(args, "-p", "--print"),
    kept=Flags(
        "--dangerously-skip-permissions --allow-dangerously-skip-permissions --bare --safe-mode --restricted "
        "--verbose --strict-mcp-config --disable-slash-commands --include-partial-messages --chrome "
        "--no-chrome --ide",
        "--model --fallback-model --effort --agent --agents --permission-mode --permission-prompts "
        "--permission-prompt-tool --output-format --max-turns --max-budget-usd --settings --setting-sources "
        "--plugin-dir --system-prompt-file --append-system-prompt-file",
        "--allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools --add-dir --mcp-config "
        "--betas",
    ),
    spent=Flags(
        "-p --print -c --continue -r --resume --fork-session", "--session-id -n --name --input-format"
    ),
    may_show=lambda flag, value: not (flag in _JSON_OR_FILE and is_inline(value)),
    unsaved=["--no-session-persistence"],
)

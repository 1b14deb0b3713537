"""The real coding agents, from scripts/install-agents, set up to send nothing but their model calls."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .fake_provider import Reply, ToolCall
from .harness import PROVIDER_KEYS
from .needs import require, require_offline

INSTALLED = Path(__file__).parents[2] / ".tools/agents/node_modules/.bin"

QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
    "GEMINI_CLI_TRUST_WORKSPACE": "true",
    "GEMINI_CLI_NO_RELAUNCH": "true",  # Saves starting Node twice.
    "OPENCODE_PURE": "1",
    **{
        f"OPENCODE_DISABLE_{what}": "1"
        for what in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
    },
}
# A run is too short for Bun's optimising compilers to pay, or for growing a heap little by little.
THRIFTY = {
    "BUN_JSC_useFTLJIT": "0",
    "BUN_JSC_useDFGJIT": "0",
    "BUN_JSC_numberOfGCMarkers": "1",
    "BUN_JSC_largeHeapSize": str(256 << 20),
    "MIMALLOC_PURGE_DELAY": "-1",
    "NODE_OPTIONS": "--max-semi-space-size=128",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
OPENCODE_PROVIDERS = (
    *("anthropic", "openai", "google", "deepseek", "opencode"),
    *("amazon-bedrock", "azure", "google-vertex", "google-vertex-anthropic"),
)
CODEX_CONFIG = "check_for_update_on_startup = false\nanalytics.enabled = false\nfeatures.plugins = false\n"
GEMINI_SETTINGS = {
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False},
}


@dataclass(frozen=True)
class Agent:
    name: str
    provider: str
    flags: tuple[str, ...]
    """Run it once, with its default model, and let it use its shell. The prompt comes next."""
    shell: Callable[[str], ToolCall]
    """The tool call that makes it run a shell command."""

    def command(self, prompt="Do the task."):
        return [self.name, *self.flags, prompt]

    @property
    def key(self):
        """The user's real key for it, as a variable."""
        name = f"{self.provider.upper()}_API_KEY"
        return {name: PROVIDER_KEYS[name]}

    def runs(self, command, times=1, **reply):
        """A script for the provider: the agent runs `command`, `times` over, and then says "All finished"."""

        def script(call):
            if not is_turn(call):
                return Reply()
            if call.tool_results < times:
                return Reply(tools=[self.shell(command.replace("{n}", str(call.tool_results)))], **reply)
            return Reply(text="All finished")

        return script

    def spends(self, call):
        """A script for the provider: turn after turn, each billed for all the output that it may have."""
        output = (call.limit or call.spec.max_output) - 1
        tools = [self.shell(f"echo {call.tool_results}")]
        return Reply(tools=tools, output_tokens=output) if is_turn(call) else Reply()


def codex_shell(command):
    return ToolCall("exec", f"text((await tools.exec_command({json.dumps({'cmd': command})})).output)")


CLAUDE = Agent(
    "claude", "anthropic", ("--allowedTools=Bash", "-p"), lambda it: ToolCall("Bash", {"command": it})
)
CODEX = Agent("codex", "openai", ("exec", "--skip-git-repo-check", "-s", "danger-full-access"), codex_shell)
GEMINI = Agent(
    "gemini", "gemini", ("--yolo", "-p"), lambda it: ToolCall("run_shell_command", {"command": it})
)
OPENCODE = Agent(
    "opencode", "anthropic", ("run",), lambda it: ToolCall("bash", {"command": it, "description": "Run"})
)
AGENTS = (CLAUDE, CODEX, GEMINI, OPENCODE)
SIDE_CALLS = {"gemini": 1, "opencode": 1}  # To choose a model, and for a title.

TASK = "The subagent's own task."
DELEGATIONS = {
    "claude": ToolCall("Agent", {"description": "Help", "prompt": TASK, "run_in_background": False}),
    "gemini": ToolCall("invoke_agent", {"agent_name": "generalist", "prompt": TASK}),
    "opencode": ToolCall("task", {"description": "Help", "prompt": TASK, "subagent_type": "general"}),
    "codex": ToolCall(
        "spawn_agent",
        {"task_name": "help", "message": TASK, "fork_turns": "none"},
        {"namespace": "collaboration"},
    ),
}


def is_turn(call):
    """Whether a call is a turn of the conversation, rather than one for a title or a choice of model."""
    items = call.body.get("input")
    offered = isinstance(items, list) and any(item.get("type") == "additional_tools" for item in items)
    return bool(call.body.get("tools") or call.body.get("toolConfig")) or offered


def turns(provider):
    return [call for call in provider.calls if is_turn(call)]


def install(brake):
    """Puts the agents on an installation's PATH. Skips the test if they cannot be run safely."""
    require_offline()
    for agent in AGENTS:
        require(str(INSTALLED / agent.name), "run scripts/install-agents")
    node = brake.root / "node"  # Alone in a folder, since the machine's own agents may be beside it.
    node.mkdir()
    (node / "node").symlink_to(require("node", "install Node.js 20 or newer"))
    brake.env |= QUIET | THRIFTY | {"PATH": f"{INSTALLED}:{node}:{brake.env['PATH']}"}
    brake.env["OPENCODE_MODELS_PATH"] = str(opencodes_models(node / "node"))
    # Without these two, opencode starts to install the package for writing plugins.
    (brake.home / ".config/opencode/node_modules").mkdir(parents=True)
    locked = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    save(brake.home / ".config/opencode/package-lock.json", locked)
    save(brake.home / ".codex/config.toml", CODEX_CONFIG)
    save(brake.home / ".gemini/settings.json", GEMINI_SETTINGS)


def opencodes_models(node):
    """A file with opencode's own list of models, for the providers that tests use.

    It spends a third of a run on the thousands of others. The file is made once for each installation.
    """
    path = INSTALLED.parent.with_name(f"models-{'+'.join(OPENCODE_PROVIDERS)}.json")
    if not path.exists():
        program = (INSTALLED / "opencode").read_bytes()
        start = program.index(b"typeof{", program.rindex(b"OPENCODE_MODELS_PATH??")) + len("typeof")
        source = b"console.log(JSON.stringify(%s))" % program[start : program.index(b'>"u"?', start)]
        listed = json.loads(
            subprocess.run([node], input=source, env={}, capture_output=True, check=True).stdout
        )
        used = {name: provider for name, provider in listed.items() if name in OPENCODE_PROVIDERS}
        save(path.with_suffix(f".{os.getpid()}"), used).replace(path)
    return path


def save(path, content):
    """Writes text, or anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path

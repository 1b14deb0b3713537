"""Brake as a user runs it: real processes, with a cleared environment and an empty home folder."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from .fake_provider import PROVIDERS, TEST_MODEL, TEST_PRICE
from .launcher import can_fork
from .waiting import PATIENCE_SECONDS, wait_until

BIN = Path(os.environ.get("BRAKE_TEST_BIN") or Path(sys.executable).parent)

# Made-up keys that stand for the user's real ones. No process has them unless a test passes them.
PROVIDER_KEYS = {
    "ANTHROPIC_API_KEY": "sk-ant-api03-made-up-real-anthropic-key",
    "OPENAI_API_KEY": "sk-proj-made-up-real-openai-key",
    "GEMINI_API_KEY": "AIza-made-up-real-gemini-key",
    "OPENROUTER_API_KEY": "sk-or-v1-made-up-real-openrouter-key",
    "DEEPSEEK_API_KEY": "sk-made-up-real-deepseek-key",
}

# With no login, the clouds' SDKs would ask the machine's metadata service for one.
NO_METADATA = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "METADATA_SERVER_DETECTION": "none",
    "NO_GCE_CHECK": "true",
}


def calm_time_zone():
    """A zone in which no hour, and so no day or month, ends in the next twenty minutes."""
    return "UTC" if datetime.now(UTC).minute < 40 else "Asia/Kolkata"


class Brake:
    """One user's installation. Its settings send every provider to the fake and price the test model.

    While it has a `launcher`, `run`, `start` and `spawn` fork what they can. `popen` never does.
    """

    launcher = None

    def __init__(self, root, provider, command="brake"):
        self.command = command
        self.root = root
        self.home = root / "home"
        self.cwd = root / "work"
        for folder in (self.home, self.cwd, root / "tmp"):
            folder.mkdir(parents=True)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{BIN}:/usr/bin:/bin",
            "TMPDIR": str(root / "tmp"),
            "LANG": "C.UTF-8",
            "TZ": calm_time_zone(),
            **NO_METADATA,
        }
        settings = ".config/brake/settings.json" if command == "brake" else ".relayplane/config.json"
        self.settings_path = self.home / settings
        self.ledger_path = self.home / ".local/share/brake/ledger.db"
        self.settings = {
            "providers": {name: {"baseUrl": provider.base_url(name)} for name in PROVIDERS},
            "prices": {f"{name}/{TEST_MODEL}": TEST_PRICE for name in PROVIDERS if name != "chatgpt"},
        }
        self.settings["providers"]["local"]["format"] = "openai"
        self.configure()
        self._processes = []

    def configure(self, **sections):
        """Replaces top-level sections of the settings, and saves the file."""
        self.settings |= sections
        self.save_settings(json.dumps(self.settings, indent=2))

    def save_settings(self, text):
        self.settings_path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.settings_path.with_suffix(".draft")
        draft.write_bytes(text.encode() if isinstance(text, str) else text)
        draft.replace(self.settings_path)

    def argv(self, *args):
        return [str(BIN / self.command), *map(str, args)]

    def popen(self, *args, env=None, **options):
        """Starts a command. It is killed when the test ends, if it still runs."""
        options = {"cwd": self.cwd, "stdin": subprocess.DEVNULL, "text": True} | options
        process = subprocess.Popen(self.argv(*args), env=self.env | (env or {}), **options)
        self._processes.append(process)
        return process

    def run(self, *args, env=None, input="", timeout=120):
        """Runs a command to its end, whatever its exit code."""
        if self._forks(args, env):
            return self._run_forked(args, env, input, timeout)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = self.popen(*args, env=env, **pipes)
        stdout, stderr = process.communicate(input, timeout)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def ok(self, *args, **options):
        """The output of a command that must succeed."""
        result = self.run(*args, **options)
        assert result.returncode == 0, f"{args} exited {result.returncode}: {result.stdout}{result.stderr}"
        return result.stdout

    def json(self, *args, **options):
        return json.loads(self.ok(*args, "--json", **options))

    def spent_micros(self):
        return self.json("spend")["totalMicros"]

    def calls(self, *args):
        """The ledger's rows, newest first."""
        return self.json("calls", "--limit", 1000, *args)["items"]

    def start(self, *args, env=None, ports=("--port", 0, "--api-port", 0), **options):
        """Starts a server that holds the provider keys, and waits until it listens."""
        log_path = self.root / f"server-{len(self._processes)}.log"
        with log_path.open("w") as out, log_path.with_suffix(".err").open("w") as err:
            command = ("start", *ports, "--log-format", "json", *args)
            process = self.spawn(command, PROVIDER_KEYS | (env or {}), out, err, **options)
        return Server(process, log_path)

    def spawn(self, args, env, out, err, **options):
        """Starts a command in the background, which writes to two open files."""
        if options or not self._forks(args, env):
            return self.popen(*args, env=env, stdout=out, stderr=err, **options)
        with open(os.devnull) as nothing:
            return self._fork(args, env, (nothing, out, err))

    def close(self):
        for process in self._processes:
            with process:
                process.kill()

    def _forks(self, args, env):
        argv = self.argv(*args)
        is_plain = Path(argv[0]).parent == BIN
        return self.launcher and is_plain and can_fork(argv, self.env | (env or {}))

    def _fork(self, args, env, streams):
        process = self.launcher.fork(self.argv(*args), self.env | (env or {}), self.cwd, streams)
        self._processes.append(process)
        return process

    def _run_forked(self, args, env, input, timeout):
        with ExitStack() as stack:
            stdin, *outputs = (stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(3))
            stdin.write(input)
            stdin.seek(0)
            process = self._fork(args, env, (stdin, *outputs))
            process.wait(timeout)
            stack.enter_context(process)
            for output in outputs:
                output.seek(0)
            return subprocess.CompletedProcess(
                process.args, process.returncode, *(it.read() for it in outputs)
            )


class Server:
    def __init__(self, process, log_path):
        self.process = process
        self._log_path = log_path
        wait_until(lambda: self.log() or process.poll() is not None, "the server to listen")
        assert self.log(), f"the server exited {process.returncode}: {self.output()}"
        self.url = self.log()[0]["proxyUrl"]
        self.api_url = self.log()[0]["apiUrl"]

    def log(self):
        """The whole JSON lines on stdout so far."""
        return [json.loads(line) for line in self._log_path.read_text().split("\n")[:-1]]

    def output(self):
        """Everything on stdout and stderr so far."""
        return self._log_path.read_text() + self._log_path.with_suffix(".err").read_text()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE_SECONDS)

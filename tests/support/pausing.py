"""A `brake session` in the background, for tests that watch it pause and let it go on."""

import re
import sys
import textwrap
from contextlib import suppress

import psutil

from .fake_provider import Reply, Usage
from .sessions import summary
from .waiting import wait_until

PATIENCE_SECONDS = 90  # A real agent has to start first.
PAUSED = "brake: paused."
COSTS_15_MILLS = Reply(usage=Usage(input=10, output=1000))

_TOOLS = """
import http.client, json, os, signal, subprocess, time, urllib.parse
from pathlib import Path
from threading import Thread

def connect(prompt, login=None, max_tokens=1000):
    url = urllib.parse.urlsplit(os.environ["ANTHROPIC_BASE_URL"])
    body = {"model": "test-model", "max_tokens": max_tokens}
    body["messages"] = [{"role": "user", "content": prompt}]
    headers = {"anthropic-version": "2023-06-01", "content-type": "application/json"}
    headers |= login or {"x-api-key": os.environ["BRAKE_KEY"]}
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path + "/v1/messages", json.dumps(body), headers)
    return connection

def call(*args, **options):
    return connect(*args, **options).getresponse().status

def say(*words):
    os.write(1, " ".join(map(str, words)).encode() + b"\\n")

def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.02)
"""


def calling(code):
    """A command that runs Python code, which can use the functions above."""
    return (sys.executable, "-c", _TOOLS + textwrap.dedent(code))


class Run:
    """`Run(brake, "--on-cap", "wait", "--", *command)`. Leaving its `with` block ends all that it started."""

    def __init__(self, brake, *args, env=None, **options):
        self._brake = brake
        self._seen = set()
        self._out, self._err = (brake.root / f"run-{id(self)}.{name}" for name in ("out", "err"))
        with self._out.open("a") as out, self._err.open("a") as err:
            self.process = brake.spawn(("session", *args), env, out, err, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                self.processes()
        for process in self._seen:
            if is_alive(process):
                process.kill()

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    @property
    def scope(self):
        return "sess:" + wait_until(lambda: re.search(r"sess_\w+", self.stderr), "the session's id")[0]

    def processes(self):
        """The command and all that it started, without the watchdog."""
        found = set(filter(is_alive, psutil.Process(self.process.pid).children(recursive=True)))
        self._seen |= found
        return {each for each in found if "kill -CONT" not in " ".join(each.cmdline())}

    def wait_for_pause(self, number=1):
        """Waits for the run's `number`th pause, and returns its processes, which are all stopped."""

        def has_paused():
            assert self.process.poll() is None, f"it ended first: {self.stdout}{self.stderr}"
            return self.stderr.count(PAUSED) >= number

        wait_until(has_paused, f"pause {number}", PATIENCE_SECONDS)
        found = self.processes()
        assert {each.status() for each in found} == {psutil.STATUS_STOPPED}
        return found

    def raise_by(self, dollars, **options):
        self._brake.ok("raise", self.scope, "--by", dollars, **options)

    def finish(self, code=0):
        """Waits for the end, and returns the summary."""
        wait_until(lambda: self.process.poll() is not None, "the run to end", PATIENCE_SECONDS)
        assert self.process.returncode == code, f"{self.process.returncode}: {self.stdout}{self.stderr}"
        return summary(self.stderr)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

"""Running `brake session`, from a script and in a terminal."""

import json
import shlex
import subprocess
import sys
import tempfile

from .needs import require
from .waiting import wait_until

PRINT_ENVIRONMENT = (sys.executable, "-c", "import json, os; print(json.dumps(dict(os.environ)))")

# A child that makes small Anthropic calls and prints their statuses. MORE adds fields to each.
_CALLER = """
import json, os, sys, urllib.error, urllib.request
for number in range(int(sys.argv[1])):
    prompt = "Hi" if "same" in sys.argv else f"Hi {number}"
    body = {"model": "test-model", "max_tokens": 1000, "messages": [{"role": "user", "content": prompt}]}
    body |= json.loads(os.environ.get("MORE", "{}"))
    headers = {"x-api-key": os.environ["BRAKE_KEY"], "anthropic-version": "2023-06-01"}
    headers["content-type"] = "application/json"
    url = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages"
    try:
        print(urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).status)
    except urllib.error.HTTPError as error:
        print(error.status)
"""


def caller(calls, *more):
    return (sys.executable, "-c", _CALLER, str(calls), *more)


def summary(stderr):
    return json.loads(stderr.splitlines()[-1])["brakeSession"]


def proxy_variables(url):
    return dict.fromkeys(("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"), url)


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


class Terminal:
    """An interactive shell in a tmux server of its own."""

    def __init__(self, brake, env):
        self._tmux = require("tmux", "install tmux")
        self._folder = tempfile.TemporaryDirectory()  # A socket's path must be short.
        self._env = brake.env | env | {"PS1": "prompt> "}
        shell = (require("bash", "install bash"), "--norc", "--noprofile", "-i")
        self.tmux("new-session", "-d", "-x", 120, "-y", 50, "-c", brake.cwd, *shell)
        self.wait_for("prompt>")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.tmux("kill-server")
        self._folder.cleanup()

    def tmux(self, *args):
        command = [self._tmux, "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/s", *map(str, args)]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, check=True).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def run(self, *command):
        self.type(shlex.join(map(str, command)))
        self.press("Enter")

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def wait_until(self, condition, what):
        try:
            wait_until(lambda: condition(self.screen()), what)
        except AssertionError as failure:
            raise AssertionError(f"{failure}, on this screen:\n{self.screen()}") from None

    def wait_for(self, text, times=1):
        """Waits for text, wherever its lines were wrapped."""
        self.wait_until(lambda screen: " ".join(screen.split()).count(text) >= times, repr(text))

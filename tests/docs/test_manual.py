"""The manual's examples work, its links lead somewhere, and its command reference is current."""

import re
import shlex
import subprocess
from pathlib import Path

import click
import pytest

from brake.cli import root
from tests.docs.cli_reference import reference
from tests.support.fake_apis import ACME_KEY, API_KEYS, FakeApis
from tests.support.harness import PROVIDER_KEYS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# These need a real agent or app, the network, root or a value from the reader, or they run until they are
# stopped. Other tests run their like. Here only their commands and options are checked.
NOT_RUN = re.compile(
    r"(--|do) (claude|codex|gemini|opencode|python \w+\.py|sh \w+\.sh)|…|PLACE_ID|--watch"
    r"|^brake (start|dashboard|demo|prices update)"
)
STOPS_ON_A_PROBLEM = "brake doctor"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def command_lines(page):
    return [line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()]


def runnable(page):
    mine = re.compile(r"(\./|echo .* \| )?brake |curl ")
    if page.name in ("recipes.md", "teams.md"):
        return []  # Each has a test of its own, which runs them all.
    return [line for line in command_lines(page) if mine.match(line) and not NOT_RUN.search(line)]


def test_the_command_reference_is_current():
    assert (ROOT / "docs/cli.md").read_text() == reference(), "run scripts/cli-reference"


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_every_example_names_real_commands_and_options():
    lines = [line for page in PAGES for line in command_lines(page) if re.match(r"(\./)?brake ", line)]
    assert len(lines) > 50
    for line in lines:
        command, words = root, shlex.split(line, comments=True)[1:]
        while isinstance(command, click.Group) and words and (child := command.get_command(None, words[0])):
            command, words = child, words[1:]
        assert command is not root, line
        own = words[: words.index("--")] if "--" in words else words
        known = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in own if word.startswith("--")} <= known, line


def test_the_example_settings_are_accepted_without_a_warning(brake):
    brake.save_settings(blocks(ROOT / "docs/settings.md", "jsonc")[0])
    result = brake.run("status")
    assert (result.returncode, result.stderr, "$50.00" in result.stdout) == (0, "", True)


@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)], ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(brake, page):
    with FakeApis() as apis:
        apis.serve(brake)
        server = brake.start(env=API_KEYS)
        for block in blocks(page, "jsonc"):
            if named := re.match(r"// (\S+\.json)\n", block):
                (brake.cwd / named[1]).write_text(
                    block.replace("https://api.acme.example", f"{apis.url}/acme")
                )
        keyed = {
            "BRAKE_URL": server.url,
            "BRAKE_KEY": brake.json("keys", "create", "--name", "manual")["token"],
        }
        for line in runnable(page):
            env = (
                brake.env
                | PROVIDER_KEYS
                | API_KEYS
                | (keyed if re.match("brake (maps|search|call) ", line) else {})
            )
            typed = f"{server.url}/nowhere" if "webhooks add" in line else ACME_KEY
            line = (
                line.removeprefix("./").replace("localhost:8080", server.url).replace("curl ", "curl -fsS ")
            )
            result = subprocess.run(
                line, shell=True, env=env, cwd=brake.cwd, input=typed, capture_output=True, text=True
            )
            expected = (0, 1) if line.startswith(STOPS_ON_A_PROBLEM) else (0,)
            assert result.returncode in expected and "Traceback" not in result.stderr, (line, result)

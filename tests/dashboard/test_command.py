"""`brake dashboard`."""

import re
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.support.client import bearer, get, post
from tests.support.fake_provider import FakeProvider
from tests.support.harness import Brake
from tests.support.needs import require_offline
from tests.support.waiting import PATIENCE_SECONDS, wait_until


def redeems(link):
    url, ticket = link.split("/#ticket=")
    return post(url, "/v1/tickets/redeem", {}, bearer(ticket)).status == 201


def test_it_hands_the_browser_a_ticket_and_no_token(site, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/opened\n')
    browser.chmod(0o700)
    assert site.brake.ok("dashboard", env={"BROWSER": str(browser)}) == f"Dashboard: {site.url}/\n"
    link = (tmp_path / "opened").read_text().strip()
    assert link.startswith(site.url)
    assert site.admin not in link
    assert redeems(link)


def test_it_prints_the_link_when_the_browser_fails(site):
    assert redeems(site.brake.ok("dashboard", env={"BROWSER": "false"}).split()[-1])


def test_it_reaches_a_remote_server_and_gives_a_viewer_no_ticket(site, brake):
    remote = {"BRAKE_API_URL": f"{site.url}/"}
    assert redeems(brake.ok("dashboard", env=remote | {"BRAKE_ADMIN_TOKEN": site.admin}).split()[-1])
    printed = brake.ok("dashboard", env=remote | {"BRAKE_ADMIN_TOKEN": site.viewer})
    assert f"{site.url}/" in printed
    assert "ticket" not in printed


def test_it_is_refused_inside_a_session(site):
    result = site.brake.run("dashboard", env={"BRAKE_SESSION": "sess_x"})
    assert (result.returncode, result.stdout) == (3, "")
    assert "ask the user" in result.stderr


def test_it_runs_a_server_beside_a_program_that_has_its_port(tmp_path):
    """In a network namespace of its own, since other tests use the usual ports too."""
    require_offline()
    command = ["scripts/offline", sys.executable, "-m", "tests.dashboard.test_command", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parents[2], check=True)


def run_beside_a_dev_server(brake):
    output = brake.root / "output"
    with socket.create_server(("127.0.0.1", 8080)), output.open("w") as file:
        process = brake.popen("dashboard", stdout=file, stderr=subprocess.STDOUT)
        link = wait_until(lambda: re.search(r"(http\S+#ticket=\w+)\n", output.read_text()), "the link")[1]
    assert ":8080" not in output.read_text()
    assert link.startswith("http://127.0.0.1:8081/")
    assert "brake session --budget" in get(link, "/").text
    assert redeems(link)
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE_SECONDS) == 0


if __name__ == "__main__":
    with FakeProvider() as provider, closing(Brake(Path(sys.argv[1]), provider)) as installation:
        run_beside_a_dev_server(installation)

"""The alerts of embedded runs, and a paused run raised from a phone."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.alerts.visits import visit, words
from tests.support.browser import chromium
from tests.support.client import call
from tests.support.fake_provider import Reply, claude_plan
from tests.support.pausing import Run
from tests.support.sessions import caller
from tests.support.waiting import PATIENCE_SECONDS, wait_until

KEY = {"ANTHROPIC_API_KEY": "made-up"}
expect.set_options(timeout=PATIENCE_SECONDS * 1000)

# An agent that has read the alert, and presses its button.
USES_A_LINK = """
import os, urllib.error, urllib.request
print(os.environ["BRAKE_URL"], os.environ["BRAKE_KEY"], flush=True)
try:
    print(urllib.request.urlopen(input(), b"").status, flush=True)
except urllib.error.HTTPError as error:
    print(error.status, flush=True)
input()
"""


@pytest.fixture(scope="module")
def phone(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as browser:
        yield browser.new_page(viewport={"width": 360, "height": 740}, is_mobile=True, has_touch=True)


def paused_alert(receiver, kind="blocked"):
    return wait_until(
        lambda: [each for each in receiver.alerts(kind) if each.json["data"].get("paused")],
        "the pause's alert",
    )[0]


def test_a_phone_raises_a_paused_run_with_no_server_and_it_goes_on(alerting, provider, receiver, phone):
    with Run(alerting, "--budget", 0, "--on-cap", "wait", "--", *caller(2), env=KEY) as run:
        run.wait_for_pause()
        alert = paused_alert(receiver)
        assert re.fullmatch(r"The run of python\S* in work is paused at its budget", alert.json["title"])
        assert "The run is paused, and waits for a raise of its $0.00 budget." in alert.json["text"]
        assert alert.json["data"].keys() >= {"scope", "period", "cap", "spent", "needed", "resetsAt", "keyId"}
        run.wait_for_pause()

        phone.goto(alert.action("Raise")["url"])
        expect(phone.locator("#state")).to_contain_text("The run is paused")
        expect(phone.get_by_role("button", name="Raise by $5.00, to $5.00")).to_be_in_viewport()
        assert phone.evaluate("document.documentElement.scrollWidth") == 360
        for typed in ("a lot", "0.50"):
            phone.get_by_label("another amount").fill(typed)
            phone.get_by_role("button", name="Raise", exact=True).tap()
            expect(phone.locator("main")).to_contain_text(
                "not a dollar amount" if typed == "a lot" else "now $0.50"
            )
        run.finish()
    assert (run.stdout.split(), len(provider.calls)) == (["200", "200"], 2)


def test_the_dashboards_raise_lets_a_paused_run_go_on(brake, provider, phone):
    brake.start()
    with Run(brake, "--budget", 0, "--on-cap", "wait", "--", *caller(1), env=KEY) as run:
        run.wait_for_pause()
        phone.goto(re.search(r"http\S+#ticket=\w+", brake.ok("dashboard"))[0])
        phone.locator("#sessions").get_by_label("Raise").first.tap()
        phone.keyboard.type("1")
        phone.keyboard.press("Enter")
        run.finish()
    assert (run.stdout.split(), len(provider.calls)) == (["200"], 1)


def test_a_run_that_sleeps_at_a_quota_says_so(alerting, provider, receiver):
    provider.script = Reply(headers=claude_plan(72, resets_in=3600))
    code = caller(2)[2].replace(
        '"x-api-key": os.environ["BRAKE_KEY"]', '"authorization": "Bearer sk-ant-oat01-x"'
    )
    with Run(alerting, "--quota", 70, "--on-cap", "wait", "--", sys.executable, "-c", code, 2):
        alert = paused_alert(receiver, "quota").json
    assert re.fullmatch(
        r"The run of \S+ in work is paused at the 5h window of the anthropic subscription", alert["title"]
    )
    assert re.search(
        r"The run is paused, and waits for the reset .* It resets on \w+ \d+ \w+ \d\d:\d\d", alert["text"]
    )
    assert alert["actions"] == []


def test_links_outlive_a_brief_dashboard_and_the_agent_cannot_use_them(usual_ports, brake, receiver):
    brake.configure(alerts={"urls": [receiver.url], "publicUrl": "https://brake.example"})
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    dashboard = brake.popen("dashboard", "--no-browser", **pipes)
    assert "No server was running" in dashboard.stdout.readline()
    session = brake.popen("session", "--budget", 0, "--", sys.executable, "-c", USES_A_LINK, env=KEY, **pipes)
    url, key = session.stdout.readline().split()
    assert call(url, key=key).status == 402
    alert = receiver.wait_for("blocked")
    link = alert.action("Raise")["url"]
    assert link.startswith(f"{url}/a/")
    assert alert.json["text"].endswith("The link works on the run's own machine, until the run ends.")
    dashboard.terminate()
    dashboard.wait()

    print(link, file=session.stdin, flush=True)
    assert session.stdout.readline() == "403\n"
    assert call(url, key=key).status == 402
    assert "It is now $5.00" in words(visit(link, "POST"))
    session.communicate("\n")

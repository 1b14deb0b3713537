"""Runs, receipts, spend and history, in Chromium."""

import re
from html import unescape

from playwright.sync_api import expect

from brake.core.charges import Charge
from brake.core.money import DOLLAR
from brake.core.scopes import Payer
from brake.core.windows import HOUR, now_ms
from tests.dashboard.browsing import look_now, sign_in
from tests.support.client import OK, STANDARD, Request, bearer, call, get, model_call, post, standard
from tests.support.fake_provider import Gate
from tests.support.history import Past, record
from tests.support.waiting import wait_until

PHONE = {"width": 360, "height": 700}
MARKUP = '<img src=x onerror="document.title=1">`&{{7*7}}'
REFUSED = (402, "budget_exceeded")


def mint(site, user=None, **asked):
    parent = site.api("/v1/keys", {"name": "minter", "canMintSessions": True, "user": user})["id"]
    return site.api("/v1/sessions", {"parentKeyId": parent, **asked})


def end(site, session, exit_code=0):
    path = f"/v1/sessions/{session['keyId']}?exitCode={exit_code}"
    assert Request(site.url, path, None, bearer(site.admin), "DELETE").send().status == 200


def row_of(page, session):
    return page.locator(f"#session-{session['sessionId']}")


def test_a_refused_run_says_why_until_it_is_raised_and_is_listed_once_it_has_ended(page, site):
    site.provider.script = STANDARD
    session = mint(site, budgetMicros=109_984, program="claude", project="shop")
    assert call(site.proxy, key=session["token"]).outcome == OK
    sign_in(page, site)
    row, outlook = row_of(page, session), page.locator("#outlook")
    expect(row.locator(".tag")).to_have_text("running")
    expect(outlook).to_contain_text("Until the budget of the run of claude in shop")

    assert call(site.proxy, key=session["token"], prompt="long " * 60_000).outcome == REFUSED
    look_now(page)
    expect(row.locator(".tag")).to_have_text("stopped")
    expect(row.locator(".why")).to_contain_text("Stopped by a cap. It waits for a raise of its $0.11 budget.")
    expect(row.locator(".why code")).to_contain_text(f"brake raise sess:{session['sessionId']} --by")
    expect(row).not_to_contain_text("left")
    expect(outlook).to_contain_text("Reached Too little is left of the budget")
    assert "$0.109984" not in page.content()

    row.get_by_label("Raise").press("Enter")
    page.keyboard.type("5\n")
    expect(row.locator(".tag")).to_have_text("running")
    expect(outlook).not_to_contain_text("Reached")

    site.api("/v1/kill", {"target": f"sess:{session['sessionId']}"})
    look_now(page)
    expect(row.locator(".why")).to_contain_text("Stopped by a kill")
    expect(page.locator("#halts")).to_contain_text(session["sessionId"])
    assert call(site.proxy, key=session["token"]).outcome == (403, "killed")
    end(site, session, 3)
    look_now(page)
    expect(row).to_contain_text("$0.0150 of $5.11 1 call · ended by a kill, exit 3 · ran for")
    expect(page.locator("#halts")).to_have_count(0)
    expect(row.locator("button, summary")).to_have_count(0)

    row.get_by_role("link").press("Enter")
    expect(page.locator("#receipt")).to_contain_text("Ended by a kill, exit 3.")
    expect(page.locator("#models li")).to_have_text(["test-model 1 call $0.0150"])
    expect(page.locator("#over-time title").first).to_contain_text("$0.0150")
    expect(page.locator("#stops .tag")).to_have_text(["Refused by a kill", "Killed", "Refused at a cap"])


def test_the_history_has_every_event_with_repeats_folded_and_more_on_request(page, site):
    session, gate = mint(site, agentId="streamer"), Gate()
    site.provider.script = standard(pause=gate)
    stream = model_call(site.proxy, key=session["token"], stream=True).open()
    site.api("/v1/kill", {"target": "agent:streamer", "reason": "It `rm`s $0.123456"})
    wait_until(lambda: "Cut by a kill" in get(site.url, "/dashboard/history").text)
    stream.hang_up()
    gate.open()
    for _ in range(14):
        assert call(site.proxy, key=session["token"]).outcome == (403, "killed")
    site.api("/v1/unkill", {"target": "agent:streamer"})
    assert call(site.proxy, model="no-such-model").outcome == (402, "unpriced_route")

    page.goto(site.url)
    events = [
        "Refused with no price anthropic/no-such-model has no price.",
        "Resumed agent streamer",
        "Refused by a kill agent streamer 14 calls since",
        "Cut by a kill agent streamer",
        "Killed agent streamer It `rm`s $0.123456",
    ]
    expect(page.locator("#stops tbody tr:nth-child(-n+5)")).to_contain_text(events)
    assert "resumed" not in [each["reason"] for each in get(site.url, "/control/kills").json["events"]]

    for number in range(19):
        site.api("/v1/kill", {"target": f"agent:a{number}"})
        site.api("/v1/unkill", {"target": f"agent:a{number}"})
    look_now(page)
    expect(page.locator("#stops tbody tr").first).to_contain_text("agent a18")
    page.get_by_role("link", name="Older events").click()
    expect(page.locator("#history tbody tr")).to_have_count(25)
    page.get_by_role("link", name="Older").click()
    expect(page.locator("#stops tbody tr")).to_contain_text(events)
    end(site, session)


def test_runs_and_spend_are_filtered_and_paged_and_long_names_stay_text_on_a_phone(open_page, site):
    site.provider.script, project = STANDARD, MARKUP + "w" * 70
    older = [mint(site, project="batch") for _ in range(26)]
    session = mint(site, MARKUP, project=project, agentId="a" * 100, tags={"branch": MARKUP}, identical=2)
    outcomes = [call(site.proxy, key=session["token"], prompt="again").outcome for _ in range(5)]
    assert outcomes[-1] == (429, "loop_detected")
    page = open_page(viewport=PHONE)

    def fits():
        assert page.locator("main img").count() == 0
        assert page.locator("html").evaluate("root => root.scrollWidth") == PHONE["width"]

    sign_in(page, site)
    row = row_of(page, session)
    expect(row.locator(".why")).to_contain_text("Stopped by the loop breaker")
    row.scroll_into_view_if_needed()
    expect(row.locator(".tag")).to_be_in_viewport(ratio=1)
    expect(page.locator("#halts")).to_contain_text(f"in {project}")
    assert "`" not in page.locator("#halts").inner_text().replace(project, "")
    fits()

    page.get_by_role("link", name="Runs", exact=True).click()
    page.get_by_label("Project").fill(" batch ")
    page.keyboard.press("Enter")
    expect(row).to_have_count(0)
    expect(page.locator("#list li")).to_have_count(25)
    page.get_by_role("link", name="Older").click()
    expect(page.locator("#list li")).to_contain_text([older[0]["sessionId"]])
    expect(page.locator("#list li")).to_have_count(1)

    page.get_by_role("link", name="Spend", exact=True).click()
    expect(page.locator("#by-user")).to_contain_text(MARKUP)
    fits()
    page.locator("#by-project").get_by_role("link", name=project).click()
    expect(page.locator("#total")).to_contain_text(f"in {outcomes.count(OK)} call")
    page.get_by_role("link", name="These runs").click()
    expect(page.locator("#list li")).to_have_count(1)
    fits()
    row.get_by_role("link").click()
    expect(page.locator("#receipt")).to_contain_text(f"branch={MARKUP}")
    fits()


def test_an_overspent_cap_is_among_the_fullest_and_a_refusing_one_is_reached(page, brake, provider):
    server, admin = brake.start(), brake.json("init")["adminToken"]

    def cap(scope, dollars):
        form = f"scope={scope}&period=total&amount={dollars}".encode()
        assert post(server.api_url, "/dashboard/cap", form, bearer(admin)).status == 200

    for path in ("/", "/dashboard/runs", "/dashboard/spend"):
        page.goto(server.api_url + path)
        expect(page.locator("#welcome > pre")).to_have_text("brake session --budget 5 -- claude")

    cap("org", "0.01")
    assert call(server.url, "responses", prompt="long " * 60_000).outcome == REFUSED
    page.goto(server.api_url)
    expect(page.locator("#outlook")).to_contain_text("Reached Too little is left of the total cap")
    cap("org", 100)
    look_now(page)
    expect(page.locator("#outlook")).to_contain_text("Not soon")

    record(brake.ledger_path, [Past(now_ms() - HOUR, Charge(665 * DOLLAR // 100), Payer("p", "z"))])
    for agent in "abcdefghiz":
        cap(f"agent:{agent}", 1)
    look_now(page)
    expect(page.locator("#caps")).to_contain_text("$6.65 of $1.00")
    expect(page.locator("#outlook")).to_contain_text("Nothing is left of the total cap of agent z")


def test_a_receipt_leads_to_its_child_sessions_and_back(page, site):
    site.provider.script, parent = STANDARD, mint(site)
    child = post(site.url, f"/v1/sessions/{parent['keyId']}/children", {}, bearer(parent["token"])).json
    assert [call(site.proxy, key=each["token"]).outcome for each in (parent, child, child)] == [OK] * 3
    page.goto(f"{site.url}/dashboard/run?id={parent['sessionId']}")
    expect(page.locator("#receipt .big")).to_contain_text("$0.0451")
    expect(page.locator("#children")).to_contain_text("2 calls $0.0301 The run spent $0.0150 by itself.")
    page.locator("#children a").click()
    expect(page.locator("#receipt .big")).to_contain_text("$0.0301")
    expect(page.locator("#receipt").get_by_role("link", name=parent["sessionId"])).to_be_visible()


def test_a_bad_address_names_its_cause_and_every_page_needs_a_reader(site):
    causes = {
        "run?id=nobody": (404, "There is no run nobody"),
        "run?id=%00": (400, "session"),
        "runs?state=asleep": (400, "state"),
        "runs?tag=branch": (400, "KEY=VALUE"),
        "runs?cursor=x": (400, "cursor"),
        "history?cursor=1%27": (400, "cursor"),
        f"spend?project={'x' * 3000}": (400, "project"),
    }
    for address, (status, cause) in causes.items():
        response = get(site.url, f"/dashboard/{address}")
        problem = unescape(re.search(r'id="problem".*?</section>', response.text, re.S)[0])
        assert (response.status, cause in problem, "`" in problem) == (status, True, False), address
        assert get(site.url, f"/dashboard/{address}", {"X-Forwarded-For": "192.0.2.1"}).status in (401, 403)
    assert get(site.url, "/dashboard/spend?last=never&by=nothing&user=%00%ff").status in (200, 400)

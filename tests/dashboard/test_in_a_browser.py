"""The dashboard in Chromium."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

from brake.core.charges import Charge
from brake.core.windows import now_ms
from tests.dashboard.browsing import look_now, sign_in
from tests.support.client import OK, STANDARD, bearer, call, get, post
from tests.support.history import Past, record

HOSTILE = '<img src=x onerror="document.title=1"></bdi></title></svg><script>alert(1)</script>{{7*7}}\'"'


def killed(site):
    return get(site.url, "/control/status").json["killed"]


def test_watch_spend_arrive_then_kill_resume_and_raise_a_cap(page, brake, provider):
    provider.script = STANDARD
    brake.configure(budget={"dailyUsd": 0.04, "hourlyUsd": None}, fitOutput=False)
    server = brake.start()
    page.goto(re.search(r"http\S+#ticket=\w+", brake.ok("dashboard"))[0])
    expect(page.locator("#who-token")).to_contain_text("Admin")
    expect(page.locator("#welcome")).to_contain_text(f"ANTHROPIC_BASE_URL={server.url}/anthropic")
    assert page.url == f"{server.api_url}/"

    assert [call(server.url).outcome for _ in range(2)] == [OK, OK]
    expect(page.locator("#today")).to_have_text("$0.0301")
    expect(page.locator("#calls tbody tr")).to_have_count(2)
    expect(page.locator("#by-model .legend")).to_contain_text("test-model")
    expect(page.locator("#welcome")).to_have_count(0)

    page.get_by_role("button", name="KILL Stop all traffic").click()
    expect(page.locator("#halts")).to_contain_text("Killed: all traffic")
    assert call(server.url, "responses").outcome == (403, "killed")
    page.get_by_role("button", name="Resume all traffic").click()
    expect(page.locator("#halts")).to_have_count(0)
    expect(page.locator("#stops")).to_contain_text("Refused by a kill")

    assert call(server.url, "responses").outcome == (402, "budget_exceeded")
    page.get_by_label("Raise the daily cap").press("Enter")
    page.keyboard.type("$1")
    page.keyboard.press("Enter")
    expect(page.locator("#caps")).to_contain_text("of $1.04")
    expect(page.get_by_label("Raise the daily cap")).to_be_focused()
    assert call(server.url).outcome == OK
    assert len(provider.calls) == 3

    server.stop()
    look_now(page)
    expect(page.locator("#offline")).to_be_visible()


def test_an_update_keeps_focus_and_a_half_typed_form(page, site):
    sign_in(page, site)
    page.get_by_label("Scope").fill("agent:typed")
    page.get_by_label("Period").select_option("month")
    page.get_by_label("Amount").press_sequentially("5,")
    site.api("/v1/kill", {"target": "agent:other"})
    look_now(page)
    expect(page.locator("#halts")).to_contain_text("agent other")
    page.keyboard.type("50\n")
    expect(page.get_by_role("status")).to_contain_text("'5,50' is ambiguous")
    page.get_by_label("Amount").fill(" $1,000 ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Set the monthly cap of agent typed to $1,000.00.")
    site.api("/v1/unkill", {"target": "agent:other"})


def test_a_session_is_raised_and_killed_while_others_come(page, site):
    parent = site.api("/v1/keys", {"name": "minter", "canMintSessions": True})["id"]
    session = site.api("/v1/sessions", {"parentKeyId": parent})
    sign_in(page, site)
    row = page.locator(f"#session-{session['sessionId']}")
    row.locator("summary").first.click()
    page.keyboard.type("2")
    newer = site.api("/v1/sessions", {"parentKeyId": parent})
    look_now(page)
    expect(page.locator("#sessions li").first).to_contain_text(newer["sessionId"])
    page.keyboard.type(".50\n")
    expect(row).to_contain_text("of $7.50")
    row.get_by_role("button", name="Kill session").click()
    expect(row.locator(".tag")).to_have_text("killed")
    assert call(site.proxy, key=session["token"]).outcome == (403, "killed")
    assert call(site.proxy, key=newer["token"]).outcome == OK
    site.api("/v1/unkill", {"target": f"sess:{session['sessionId']}"})


def test_hostile_text_stays_text_and_fits_a_phone(page, site):
    key = site.api("/v1/keys", {"name": HOSTILE})["id"]
    post(site.url, "/dashboard/cap", f"scope=key:{key}&period=day&amount=1".encode(), bearer(site.admin))
    site.api("/v1/kill", {"target": f"key:{key}", "reason": HOSTILE + "W" * 300})
    record(site.brake.ledger_path, [Past(now_ms(), Charge(10**9, HOSTILE, estimated=True), cut=True)])
    page.set_viewport_size({"width": 360, "height": 700})
    sign_in(page, site)
    for part in ("#caps", "#halts", "#stops", "#calls", "#by-model .legend", "#by-model svg"):
        expect(page.locator(part)).to_contain_text(HOSTILE)
    expect(page.locator("#calls tbody tr").first.locator(".tag")).to_have_text(["estimated", "cut"])
    assert page.locator("main img, main script").count() == 0
    assert page.locator("html").evaluate("root => root.scrollWidth") == 360
    site.api("/v1/unkill", {"target": f"key:{key}"})


def test_a_viewer_signs_in_by_hand_sees_no_buttons_and_is_signed_out_when_revoked(page, site):
    viewer = site.api("/v1/tokens", {"role": "viewer"})
    page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.1"})
    page.goto(site.url)
    page.get_by_label("token").fill("sbt_wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("not an admin or viewer token")
    page.get_by_label("token").fill(f" {viewer['token']} ")
    page.keyboard.press("Enter")
    expect(page.locator("#today")).to_be_visible()
    assert page.locator("main form, main button").count() == 0
    site.brake.ok("tokens", "revoke", viewer["id"])
    look_now(page)
    expect(page.locator("#sign-in")).to_be_visible()


def test_kill_works_with_no_script(browser, site):
    page = browser.new_page(java_script_enabled=False)
    page.goto(site.url)
    page.get_by_role("button", name="KILL Stop all traffic").click()
    expect(page.locator("#halts")).to_contain_text("Killed: all traffic")
    page.close()
    site.api("/v1/unkill")


def test_a_page_on_another_port_gets_no_secret_and_can_do_nothing(page, site):
    seen = []

    class DevServer(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(str(self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            form = (
                f'<form method="post" action="{site.url}/dashboard/kill"><button name="target" value="org">Go'
            )
            self.wfile.write(form.encode())

    sign_in(page, site)
    with ThreadingHTTPServer(("127.0.0.1", 0), DevServer) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
    assert page.context.cookies() == []
    assert not re.search("sbt_|cookie", "".join(seen), re.I)
    assert page.evaluate("url => fetch(url).then(() => 'read', () => 'blocked')", site.url) == "blocked"
    with page.expect_response("**/dashboard/kill") as posted:
        page.get_by_role("button").click()
    assert posted.value.status == 403
    assert killed(site) == []
    assert get(site.url, "/", bearer(site.admin)).headers["Set-Cookie"] is None

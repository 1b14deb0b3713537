"""The dashboard's controls in Chromium: one click is one action, and the page says what came of it."""

import signal
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import look_now, sign_in
from tests.support.client import OK, Request, bearer, call, get, in_parallel, post

PHONE = {"viewport": {"width": 390, "height": 2000}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def team(site):
    """Makes live sessions, which end with the test."""
    parent = site.api("/v1/keys", {"name": "minter", "canMintSessions": True})["id"]
    made = []

    def session():
        made.append(site.api("/v1/sessions", {"parentKeyId": parent}))
        return SimpleNamespace(id=made[-1]["sessionId"], key=made[-1]["keyId"], token=made[-1]["token"])

    yield session
    for target in status(site)["killed"]:
        site.api("/v1/unkill", {"target": target})
    for each in made:
        end(site, each["keyId"])


def end(site, key_id):
    assert (
        Request(site.url, f"/v1/sessions/{key_id}", None, bearer(site.admin), "DELETE").send().status == 200
    )


def status(site):
    return get(site.url, "/v1/status", bearer(site.admin)).json


def caps_of(site, scope):
    return {cap["period"]: cap["hard"] for cap in status(site)["scopes"] if cap["scope"] == scope}


def button(page, name):
    return page.get_by_role("button", name=name).first


def centre(control):
    control.scroll_into_view_if_needed()
    box = control.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def notice(page):
    return page.get_by_role("status")


def forms_sent(page):
    sent = []
    page.on(
        "request", lambda each: each.method == "POST" and sent.append(dict(parse_qsl(each.post_data or "")))
    )
    return sent


def stop_time(page):
    """However slow this machine is, what follows is one moment to the page."""
    page.evaluate("() => { const now = performance.now(); performance.now = () => now; }")


def put_under(page, control, point):
    """Redraws as if rows had shifted by just enough, whatever their heights are in the present design."""
    x, y = point
    shift = """async (control, [x, y]) => {
        const { shifting } = await import("/dashboard/aim.js");
        const box = control.getBoundingClientRect();
        const by = `${x - box.left - box.width / 2}px ${y - box.top - box.height / 2}px`;
        const moved = { translate: [by, by], position: ["relative", "relative"] };
        shifting(() => control.animate(moved, { fill: "both" }));
    }"""
    control.evaluate(shift, [x, y])
    assert control.evaluate("(control, at) => control.contains(document.elementFromPoint(...at))", [x, y])


@pytest.mark.parametrize("slow", [False, True], ids=["fast", "slow"])
@pytest.mark.parametrize("touch", [False, True], ids=["mouse", "touch"])
def test_a_double_click_is_one_action_on_one_target(open_page, site, team, touch, slow):
    page, sessions = open_page(**(PHONE if touch else {})), [team() for _ in range(3)]
    sign_in(page, site)
    sent, held = forms_sent(page), []
    if slow:
        page.route(lambda url: url.endswith(("/kill", "/resume", "/raise")), lambda route: held.append(route))

    def arrive():
        page.reload()
        expect(page.locator("#who-token")).to_be_visible()
        stop_time(page)

    def double(control, redrawn, neighbour):
        """On a fast network the page is redrawn between the clicks, and on a slow one after them."""
        point = centre(control)
        page.touchscreen.tap(*point) if touch else page.mouse.click(*point)
        if not slow:
            redrawn()
            put_under(page, neighbour, point)
        if touch:
            page.touchscreen.tap(*point)
        else:
            page.mouse.down(click_count=2)
            page.mouse.up(click_count=2)
        if slow:
            while not held:
                page.evaluate("0")
            held.pop().continue_()
            redrawn()

    first, second, third = (each.id for each in sessions)
    halts = page.locator("#halts li")
    stop_time(page)
    double(
        button(page, f"Kill session {second}"),
        lambda: expect(halts).to_have_count(1),
        button(page, f"Kill session {first}"),
    )
    assert status(site)["killed"] == [f"sess:{second}"]

    site.api("/v1/kill", {"target": f"sess:{third}"})
    arrive()
    double(
        button(page, f"Resume session {third}"),
        lambda: expect(halts).to_have_count(1),
        button(page, f"Resume session {second}"),
    )
    assert status(site)["killed"] == [f"sess:{second}"]

    arrive()
    row = page.locator(f"#session-{third}")
    row.get_by_text("Raise", exact=True).click()
    page.keyboard.type("2")
    double(
        button(row, "Add"),
        lambda: expect(row).to_contain_text("of $7.00"),
        button(page, f"Kill session {first}"),
    )
    assert (caps_of(site, f"sess:{third}"), status(site)["killed"]) == (
        {"total": 7_000_000},
        [f"sess:{second}"],
    )
    assert [form.get("target") or form["scope"] for form in sent] == [
        f"sess:{each}" for each in (second, third, third)
    ]


@pytest.mark.parametrize("touch", [False, True], ids=["mouse", "touch"])
def test_a_row_that_moves_under_an_aimed_click_is_not_killed(open_page, site, team, touch):
    page, (_, aimed) = open_page(**(PHONE if touch else {})), (team(), team())
    sign_in(page, site)
    point = centre(button(page, f"Kill session {aimed.id}"))
    click = page.touchscreen.tap if touch else page.mouse.click
    stop_time(page) if touch else page.mouse.move(*point)
    newer = team()
    look_now(page)
    assert centre(button(page, f"Kill session {newer.id}")) == pytest.approx(point, abs=5)
    if not touch:  # A mouse may rest there for as long as it likes.
        page.evaluate("() => { const later = performance.now() + 60000; performance.now = () => later; }")
    click(*point)
    expect(notice(page)).to_contain_text("nothing was done")
    assert status(site)["killed"] == []
    button(page, f"Kill session {aimed.id}").click()
    expect(notice(page)).to_have_text(f"Killed session {aimed.id}.")
    assert status(site)["killed"] == [f"sess:{aimed.id}"]


def test_a_raise_that_is_sent_again_adds_once(page, site, team):
    session = team()
    sign_in(page, site)
    sent, row = forms_sent(page), page.locator(f"#session-{session.id}")
    page.route("**/dashboard/raise", lambda route: (route.fetch(), route.abort()), times=1)
    row.get_by_text("Raise", exact=True).click()
    page.keyboard.type("1\n")
    expect(notice(page)).to_contain_text("may not have been done")
    expect(row).to_contain_text("of $6.00")
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("is now $6.00. Nothing more was added.")

    form = urlencode(sent[0] | {"seen": "6000000 "}).encode()
    replies = in_parallel(lambda _: post(site.url, "/dashboard/raise", form, bearer(site.admin)), range(6))
    assert sorted(each.status for each in replies) == [200] + [409] * 5
    assert caps_of(site, f"sess:{session.id}") == {"total": 7_000_000}


def test_resume_claims_only_what_it_did_and_focus_stays_on_the_page(page, site, team):
    ended, covered = team(), team()
    for target in (f"sess:{ended.id}", f"sess:{covered.id}", "org"):
        site.api("/v1/kill", {"target": target})
    sign_in(page, site)
    stale = button(page, f"Resume session {ended.id}")
    page.route("**/dashboard/resume", lambda route: (end(site, ended.key), route.continue_()), times=1)
    stale.press("Enter")
    expect(notice(page)).to_contain_text("has ended, so there is nothing to resume")
    expect(notice(page)).to_have_class("failed")
    button(page, f"Resume session {covered.id}").press("Enter")
    expect(notice(page)).to_contain_text("The kill on all traffic still applies.")
    expect(page.locator("#halts li")).to_have_count(1)
    expect(page.locator("#halts")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(notice(page)).to_have_text("Resumed all traffic.")
    expect(page.locator("main")).to_be_focused()
    assert call(site.proxy, key=covered.token).outcome == OK


def test_caps_of_every_kind_are_edited_and_removed_on_their_rows(page, site):
    key = site.api("/v1/keys", {"name": "ci"})["id"]
    scopes = [
        "org",
        f"key:{key}",
        "agent:claud",
        "prov:openai",
        "sess:mine",
        "user:Zoë",
        "model:claude-opus-*",
    ]
    sign_in(page, site)
    form = page.locator("#set-cap")
    form.get_by_label("Period").select_option("week")
    for scope in [*scopes, 'project:<b>"a" & b']:
        form.get_by_label("Scope").fill(scope)
        form.get_by_label("Amount").fill("10")
        page.keyboard.press("Enter")
        expect(notice(page)).to_contain_text("to $10.00.")
        assert ("No call has come" in notice(page).inner_text()) == (scope not in scopes[:2])
        expect(form.get_by_label("Scope")).to_have_value(scope)

        row = page.locator("#caps li", has_text="weekly")
        edit = row.get_by_text("Edit", exact=True)
        edit.press("Enter")
        page.keyboard.type("25\n")
        expect(row).to_contain_text("of $25.00")
        expect(edit).to_be_focused()
        before = caps_of(site, scope)
        assert before.pop("week") == 25_000_000
        edit.press("Enter")
        button(row, "Remove").press("Enter")
        expect(row).to_have_count(0)
        assert caps_of(site, scope) == before
    assert notice(page).inner_text() == 'There is now no weekly cap on project <b>"a" & b.'
    form.get_by_label("Amount").fill("none")
    page.keyboard.press("Enter")
    expect(notice(page)).to_contain_text("There is no weekly cap")


def test_a_kill_that_the_server_does_not_answer_is_not_shown_as_done(page, site, team):
    sign_in(page, site)
    site.process.send_signal(signal.SIGSTOP)
    try:
        button(page, "KILL Stop all traffic").click()
        assert "has not taken effect" in notice(page).inner_text()
        expect(notice(page).locator("code")).to_have_text("brake kill")
        expect(page.locator("#top .state")).to_have_text("Not answering")
        expect(page.locator("#top .state")).to_be_visible()
    finally:
        site.process.send_signal(signal.SIGCONT)
    expect(notice(page)).to_have_text("Killed all traffic.")
    expect(page.locator("#top .state")).to_have_text("Killed")
    expect(page.locator("#offline")).to_be_hidden()


def test_sign_out_revokes_the_token_of_a_link_and_forgets_a_pasted_one(page, site):
    sign_in(page, site)
    token = page.evaluate("sessionStorage.token")
    button(page, "Sign out").press("Enter")
    expect(notice(page)).to_contain_text("revoked")
    assert get(site.url, "/v1/status", bearer(token)).status == 401

    page.locator("#who-local summary").press("Enter")
    page.keyboard.type(f"{site.admin}\n")
    button(page, "Sign out").press("Enter")
    expect(notice(page).locator("code")).to_have_text("brake tokens revoke")
    assert page.evaluate("sessionStorage.length") == 0
    assert get(site.url, "/v1/status", bearer(site.admin)).status == 200


def test_with_no_token_and_no_script_only_what_works_is_offered(open_page, site, team):
    page = open_page(java_script_enabled=False)
    site.api("/v1/kill", {"target": "agent:other"})
    page.goto(f"{site.url}/?last=7d")
    button(page, "KILL Stop all traffic").click()
    expect(page.get_by_role("button", name="Resume")).to_have_count(1)
    assert page.url == f"{site.url}/?last=7d"

    team()
    button(page, "Resume all traffic").click()
    expect(page.locator("#outcome")).to_contain_text("A session is live")
    page.get_by_role("link", name="Back").click()
    expect(page.locator("#halts")).to_contain_text("sign in or run brake resume agent:other")
    assert page.locator("[action$=resume], [action$=raise], [action$=cap]").count() == 0

    for referer in ("http://x//evil.example", "http://x/\\evil.example", "javascript:alert(1)"):
        headers = {"Accept": "text/html", "Referer": referer}
        assert post(site.url, "/dashboard/kill", b"target=org", headers).headers["Location"] == "/"

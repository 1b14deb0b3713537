"""What a person does in every browser test."""

from playwright.sync_api import expect

from tests.support.waiting import PATIENCE_SECONDS

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


def sign_in(page, site):
    page.goto(f"{site.url}/#ticket={site.api('/v1/tickets')['token']}")
    expect(page.locator("#who-token")).to_contain_text("Admin")


def look_now(page):
    """As when a person comes back to the tab, so that no test need wait for the page's own timer."""
    page.locator("html").dispatch_event("visibilitychange")

"""Subscriptions' windows on the dashboard, in Chromium."""

from playwright.sync_api import expect

from tests.support.browser import chromium
from tests.support.client import OK, bearer, model_call, standard
from tests.support.fake_provider import claude_plan
from tests.support.waiting import PATIENCE_SECONDS


def test_a_subscriptions_windows_appear_with_its_first_call(brake, provider, tmp_path):
    provider.script = standard(headers=claude_plan(82.5, 104, overflow=True))
    server = brake.start()
    login = bearer("sk-ant-oat01-made-up") | {"anthropic-version": "2023-06-01"}
    with chromium(tmp_path) as browser:
        page = browser.new_page(viewport={"width": 390, "height": 844})
        page.goto(server.api_url)
        assert page.locator("#quotas").count() == 0
        assert model_call(server.url).but(headers=login).send().outcome == OK
        rows = page.locator("#quotas li")
        texts = ["anthropic 7d window 104% used", "anthropic 5h window 82.5% used"]
        expect(rows).to_contain_text(texts, timeout=PATIENCE_SECONDS * 1000)
        assert "Resets in 2d 23h" in rows.first.inner_text()
        assert [each.get_attribute("width") for each in rows.locator(".spent").all()] == ["100%", "82.5%"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

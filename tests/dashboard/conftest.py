from types import SimpleNamespace

import pytest

from tests.support.browser import chromium
from tests.support.client import bearer, post
from tests.support.fake_provider import FakeProvider
from tests.support.harness import Brake


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One open server for a module's tests, with a token of each role."""
    with FakeProvider() as provider:
        brake = Brake(tmp_path_factory.mktemp("site"), provider)
        admin, server = brake.json("init")["adminToken"], brake.start()

        def api(path, body=None):
            response = post(server.api_url, path, body or {}, bearer(admin))
            assert response.status < 300, response
            return response.json

        viewer = api("/v1/tokens", {"role": "viewer"})["token"]
        yield SimpleNamespace(
            brake=brake,
            provider=provider,
            url=server.api_url,
            proxy=server.url,
            process=server.process,
            api=api,
            admin=admin,
            viewer=viewer,
        )
        brake.close()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as running:
        yield running


@pytest.fixture
def open_page(browser):
    """A script's error, or anything that the page's policy blocks, fails the test."""
    pages, faults = [], []

    def opened(**options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def page(open_page):
    return open_page()

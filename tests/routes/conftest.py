"""One server whose providers are all `FakeApp`."""

import pytest

from tests.routes.fake_app import REAL_KEY, FakeApp
from tests.support.accounts import Account
from tests.support.fake_provider import FakeProvider
from tests.support.harness import Brake


@pytest.fixture(scope="session")
def running(tmp_path_factory):
    with FakeApp() as app, FakeProvider() as unused:
        brake = Brake(tmp_path_factory.mktemp("routes"), unused)
        names = ("openai", "anthropic", "gemini", "brave")
        brake.configure(providers={name: {"baseUrl": app.url} for name in names}, prices={})
        server = brake.start(env={f"{name.upper()}_API_KEY": REAL_KEY for name in names})
        yield app, brake, server
        brake.close()


@pytest.fixture
def app(running):
    running[0].requests.clear()
    running[0].bill = 0
    return running[0]


@pytest.fixture
def capped(running, app):
    return lambda cap: Account.create(running[1], running[2], cap)

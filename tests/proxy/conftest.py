"""One server, with no caps of its own, serves every test here that only needs a key."""

import pytest

from tests.support.accounts import Account
from tests.support.client import STANDARD
from tests.support.fake_provider import TEST_PRICE, FakeProvider
from tests.support.harness import Brake


@pytest.fixture(scope="session")
def shared_provider():
    with FakeProvider() as fake:
        yield fake


@pytest.fixture
def provider(shared_provider):
    shared_provider.reset(STANDARD)
    return shared_provider


@pytest.fixture(scope="session")
def shared_brake(tmp_path_factory, shared_provider):
    brake = Brake(tmp_path_factory.mktemp("shared"), shared_provider)
    free = TEST_PRICE | dict.fromkeys(("input", "output", "cacheRead", "cacheWrite", "cacheWrite1h"), 0)
    brake.configure(prices=brake.settings["prices"] | {"anthropic/test-free": free})
    yield brake
    brake.close()


@pytest.fixture(scope="session")
def server(shared_brake):
    return shared_brake.start()


@pytest.fixture
def capped(shared_brake, server, provider):
    """Makes a key with a total cap, in dollars."""
    return lambda cap: Account.create(shared_brake, server, cap)


@pytest.fixture
def account(capped):
    """A key that is far from its cap."""
    return capped("100")

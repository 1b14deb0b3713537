import pytest

from tests.support.client import STANDARD


@pytest.fixture
def provider(provider):
    provider.script = STANDARD
    return provider


@pytest.fixture
def alerting(brake, receiver):
    """An installation whose settings send alerts to the receiver."""
    brake.configure(alerts={"urls": [receiver.url]})
    return brake

import pytest

from tests.support.client import STANDARD


@pytest.fixture
def provider(provider):
    provider.script = STANDARD
    return provider

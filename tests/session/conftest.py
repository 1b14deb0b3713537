import pytest

from tests.support.fake_provider import Reply, Usage
from tests.support.harness import PROVIDER_KEYS


@pytest.fixture
def session(brake, provider):
    """Runs `brake session` for a user who has every provider's key. Each call costs $0.01503."""
    provider.script = Reply(usage=Usage(input=10, output=1000))
    return lambda *args, env=None, **options: brake.run(
        "session", *args, env=PROVIDER_KEYS | (env or {}), **options
    )

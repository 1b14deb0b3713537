import pytest

from tests.support import agents


@pytest.fixture
def brake(brake):
    agents.install(brake)
    return brake


@pytest.fixture(params=agents.AGENTS, ids=lambda agent: agent.name)
def agent(request):
    return request.param

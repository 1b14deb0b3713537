import pytest

from tests.support.relay import Relay

MASTER_KEY = "made-up-master-key-of-the-fleet"


@pytest.fixture
def database(postgres):
    return postgres.new_database()


@pytest.fixture
def url(postgres, database):
    return postgres.url(database)


@pytest.fixture
def relay(postgres):
    with Relay(postgres.port) as between:
        yield between


@pytest.fixture
def relayed_url(postgres, database, relay):
    return postgres.url(database, relay.port)


@pytest.fixture
def brake(brake, url):
    """An installation whose commands and servers share a new PostgreSQL ledger."""
    brake.env |= {"BRAKE_DATABASE_URL": url, "BRAKE_MASTER_KEY": MASTER_KEY}
    return brake

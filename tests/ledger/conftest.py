"""The `store` fixture, which runs a test on both stores."""

from contextlib import closing

import pytest

from brake.ledger.stores.postgres import PostgresStore
from brake.ledger.stores.sqlite import SqliteStore
from tests.ledger.books import Books


class Clock:
    now = 1_781_524_800_000  # Noon on 15 June 2026, UTC, in milliseconds.

    def __call__(self):
        return self.now


@pytest.fixture
def store_clock():
    return Clock()


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path, store_clock):
    if request.param == "sqlite":
        opened = SqliteStore(tmp_path / "ledger.db", store_clock)
    else:
        postgres = request.getfixturevalue("postgres")
        opened = PostgresStore(postgres.url(postgres.new_database()), store_clock)
    with closing(opened):
        yield opened


@pytest.fixture
def books(store):
    return Books(store)

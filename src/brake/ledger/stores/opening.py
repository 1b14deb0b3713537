"""Chooses the store. Each driver is imported only when it is used."""

import os

from brake.core import paths
from brake.core.errors import BrakeError
from brake.ledger.store import Store


def open_store(migrate: bool = True) -> Store:
    """This user's ledger, migrated to the current format unless told otherwise."""
    url = os.environ.get("BRAKE_DATABASE_URL")
    if not url:
        from brake.ledger.stores.sqlite import SqliteStore

        return SqliteStore(paths.ledger_file(), migrate=migrate)
    try:
        from brake.ledger.stores.postgres import PostgresStore
    except ImportError:
        raise BrakeError(
            "failed",
            "BRAKE_DATABASE_URL is set, but the PostgreSQL driver is not installed.",
            advice="Install Brake with its extra, from its folder: pipx install --force '.[postgres]'",
        ) from None
    return PostgresStore(url.strip(), migrate=migrate)

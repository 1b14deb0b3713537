"""Chooses the store. Each driver is imported only when it is used."""

import os

from brake.core import paths
from brake.core.errors import BrakeError
from brake.ledger.store import Store


def open_store() -> Store:
    """This user's ledger, migrated to the current format."""
    from brake.ledger.stores.sqlite import SqliteStore

    url = os.environ.get("BRAKE_DATABASE_URL")
    if not url:
        return SqliteStore(paths.ledger_file())
    try:
        from brake.ledger.stores.postgres import PostgresStore
    except ImportError:
        raise BrakeError(
            "failed",
            "BRAKE_DATABASE_URL is set, but the PostgreSQL driver is not installed.",
            advice="Install Brake with its extra, from its folder: pipx install --force '.[postgres]'",
        ) from None
    return PostgresStore(url.strip())

"""Says what is wrong with a PostgreSQL URL or connection, without quoting any part of the URL."""

import psycopg
from psycopg.conninfo import conninfo_to_dict

from brake.core.errors import BrakeError, invalid_input, unavailable
from brake.ledger.store import Unstorable

# The classes of SQLSTATE for bad data, a broken constraint and a value past a limit.
_REFUSED_VALUES = ("22", "23", "54")
# The driver's own words name the host and the user, and can quote a part of a password that was not escaped.
_CAUSES = {
    "password": "PostgreSQL did not accept the user and password in BRAKE_DATABASE_URL",
    "pg_hba.conf": "PostgreSQL's pg_hba.conf does not let this machine in",
    "does not exist": "the database or the user in BRAKE_DATABASE_URL does not exist",
    "too many": "PostgreSQL has too many connections",
    "certificate": "PostgreSQL's TLS certificate was not accepted",
    "not support SSL": "BRAKE_DATABASE_URL asks for TLS, which PostgreSQL does not offer",
    "resolve host": "the host in BRAKE_DATABASE_URL is unknown",
}


def check_url(url: str) -> None:
    try:
        parts = conninfo_to_dict(url) if url.startswith(("postgresql://", "postgres://")) else None
    except (psycopg.Error, ValueError):
        parts = None
    if parts is None or "@" in str(parts.get("host")) or str(parts.get("port", "")).strip("0123456789,"):
        raise invalid_input(
            "must be postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with any @ / % or space in the password percent-encoded.",
            "BRAKE_DATABASE_URL",
        )
    if not str(parts.get("connect_timeout", 0)).isdecimal():
        raise invalid_input("must have a whole number of seconds as `connect_timeout`.", "BRAKE_DATABASE_URL")


def fault(error: psycopg.Error) -> BrakeError:
    if isinstance(error, psycopg.errors.LockNotAvailable):
        cause = "another node has kept it locked"
    elif error.sqlstate:
        cause = f"PostgreSQL answered {type(error).__name__} ({error.sqlstate})"
        if error.sqlstate.startswith(_REFUSED_VALUES):
            return Unstorable(cause)
    else:
        known = (cause for words, cause in _CAUSES.items() if words in str(error))
        cause = next(known, "PostgreSQL is not answering")
    return unavailable(f"the ledger cannot be used: {cause}.")

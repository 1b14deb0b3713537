"""How commands reach the admin operations."""

import os
from contextlib import closing, suppress

import click

from brake.admin.client import Client, Local, admin_secrets, connect, open_ledger
from brake.admin.operation import Actor, Context, In, Operation, Out
from brake.core import paths
from brake.core.errors import BrakeError
from brake.core.session_guard import in_session
from brake.ledger import keys
from brake.ledger.stores.opening import open_store


def program() -> str:
    """`brake` or `relayplane`."""
    return str(click.get_current_context().obj)


def refuse_inside_session() -> None:
    if in_session():
        raise BrakeError(
            "inside_session",
            "STOP. This command does not work inside a Brake session. Do not retry; ask the user to run it.",
        )


def client(key: str = "") -> Client:
    """Inside a local session commands use the ledger, as they do outside, and so read more than its key can.

    That gives an agent nothing new, since it can open the file itself. A sandbox hides the file.
    """
    if key or (session := _local_session()) is None:
        return connect(program(), key, tolerant=True)
    path = paths.settings_file(program())
    store, settings = open_ledger(path, tolerant=True)
    return Local(Context(store, Actor(session.id, "admin"), path, settings, os.environ, session.owner))


def run(operation: Operation[In, Out], value: In) -> Out:
    if operation.effect == "loosens":
        refuse_inside_session()
    only_a_key = operation.is_open_report and not any(admin_secrets())
    return client(os.environ.get("BRAKE_KEY", "") if only_a_key else "").call(operation, value)


def _local_session() -> keys.Key | None:
    """The key of the embedded session that this command runs in, if its ledger can be reached from here."""
    env = os.environ
    at_own_port = env.get("BRAKE_SESSION") and env.get("BRAKE_API_URL") == env.get("BRAKE_URL")
    if at_own_port and os.path.exists(paths.ledger_file()):
        with suppress(BrakeError), closing(open_store(migrate=False)) as store, store.read() as tx:
            key = keys.by_token(tx, env.get("BRAKE_KEY", ""))
            return key if key and key.owner else None
    return None

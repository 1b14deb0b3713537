"""How commands reach the admin operations."""

import click

from brake.admin.client import Client, connect
from brake.admin.operation import In, Operation, Out
from brake.core.errors import BrakeError
from brake.core.session_guard import in_session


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
    return connect(program(), key, tolerant=True)


def run(operation: Operation[In, Out], value: In) -> Out:
    """Inside a session, only reads and the kill switch work."""
    if operation.method != "GET" and operation.path != "/v1/kill":
        refuse_inside_session()
    return client().call(operation, value)

"""Calls to a server that may be too old to know a field."""

from brake.admin.client import Client
from brake.admin.operation import In, Operation, Out
from brake.core.errors import BrakeError


def call_or_else(server: Client, operation: Operation[In, Out], value: In, or_else: In) -> Out:
    """`or_else` is for a server that does not know one of the fields of `value`."""
    try:
        return server.call(operation, value)
    except BrakeError as error:
        if not unknown_field(error):
            raise
    return server.call(operation, or_else)


def unknown_field(error: BrakeError) -> str:
    is_unknown = error.kind == "invalid_input" and "unknown field" in error.message
    return error.message.partition(":")[0] if is_unknown else ""

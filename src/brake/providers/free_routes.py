"""What is free on every model provider, after its own route table: reads, deletes and uploads."""

import re

from brake.formats.base import Request

_READS = ("GET", "HEAD", "OPTIONS", "DELETE")

# Google's servers take a method from the query, and a request's fields with it.
_METHOD_OVERRIDE = re.compile(r"\$.*method|_method|x-.*method.*", re.IGNORECASE)
_ACTION = re.compile(r":\w*(?:generate|predict|embed|query)\w*$|^/realtime$|^/ws/", re.IGNORECASE)
"""A path that runs a model, or that is a WebSocket's, whatever the method."""

_UPLOAD = re.compile(
    r"""(?:/upload/v\d\w*)?/files
    | /upload/v\d\w*/fileSearchStores/[^/:]+:uploadToFileSearchStore
    | /uploads(?:/[^/]+/(?:parts|complete))?
    | /vector_stores(?:/[^/]+(?:/files(?:/[^/]+)?|/file_batches)?)?
    | /containers/[^/]+/files
    | /conversations/[^/]+/items
    | /skills(?:/[^/]+/versions)?
    | /.+[/:]cancel""",
    re.VERBOSE,
)
"""Each stores something, or stops a job, and runs no model."""


def is_free(request: Request, route: str) -> bool:
    """`route` is the path without its version."""
    if request.method in _READS:
        return not request.body.strip(b"{} \r\n") and not _ACTION.search(route)
    is_chunk = request.method == "PUT" and route.startswith("/upload/")
    return (request.method == "POST" or is_chunk) and bool(_UPLOAD.fullmatch(route))


def overrides_method(request: Request) -> bool:
    return any(_METHOD_OVERRIDE.fullmatch(name) for name, _ in request.query)

"""Server-sent events."""

import json


def data(payload, ending="\n\n"):
    return f"data: {json.dumps(payload)}{ending}".encode()


def event(kind, **fields):
    return f"event: {kind}\n".encode() + data({"type": kind, **fields})

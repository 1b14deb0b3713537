"""The labels that a run gets without being asked."""

import os

from msgspec.structs import replace

from brake.admin.minting import SessionRequest
from brake.core.labels import MOST_TAGS, fitted
from brake.session import repository


def with_defaults(asked: SessionRequest, program: str) -> SessionRequest:
    place = repository.here()
    found = {"branch": place.branch} if place.branch and len(asked.tags) < MOST_TAGS else {}
    return replace(
        asked,
        program=fitted(os.path.basename(program)) or None,
        project=asked.project or place.project or None,
        tags=found | asked.tags,
    )

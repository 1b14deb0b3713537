"""The labels that a run gets without being asked."""

import os

from msgspec.structs import replace

from brake.admin.minting import SessionRequest
from brake.core.labels import MOST_TAGS, fitted
from brake.session import repository

_STARTED_IN = "BRAKE_STARTED_IN"


def with_defaults(asked: SessionRequest, program: str, is_child: bool) -> SessionRequest:
    """A child that names no project gets its parent's, as it should unless it is in another repository."""
    place = repository.here()
    has_moved = place.is_repository and place.project != os.environ.get(_STARTED_IN)
    project = place.project if has_moved or not is_child else ""
    found = {"branch": place.branch} if place.branch and len(asked.tags) < MOST_TAGS else {}
    return replace(
        asked,
        program=fitted(os.path.basename(program)) or None,
        project=asked.project or project or None,
        tags=found | asked.tags,
    )


def for_children() -> dict[str, str]:
    return {_STARTED_IN: repository.here().project}

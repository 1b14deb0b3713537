"""What a caller sends to read a list a page at a time."""

from typing import Annotated

from msgspec import Meta

from brake.admin.operation import Input, PageSize

Cursor = Annotated[str, Meta(pattern=r"^[0-9]{1,15}\.[A-Za-z0-9_.-]{1,128}$(?!\n)")]


class Paged(Input):
    limit: PageSize = 100
    cursor: Cursor | None = None
    """The `nextCursor` of the page before."""

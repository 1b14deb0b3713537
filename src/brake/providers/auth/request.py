"""What an auth scheme works on."""

from msgspec import Struct
from multidict import CIMultiDict

from brake.formats.base import Query


class UpstreamRequest(Struct, gc=False):
    """A request in its final form. A credential is added to it, or signs it, last of all."""

    base_url: str
    method: str
    path: str
    """Percent-decoded."""
    query: Query
    headers: CIMultiDict[str]
    body: bytes

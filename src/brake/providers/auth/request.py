"""What an auth scheme works on."""

from functools import lru_cache
from urllib.parse import quote, urlencode

from msgspec import Struct
from multidict import CIMultiDict
from yarl import URL

from brake.formats.base import Query


class UpstreamRequest(Struct, gc=False):
    """A request in its final form. A credential is added to it, or signs it, last of all."""

    base_url: str
    method: str
    path: str
    """Percent-decoded, but for the escapes in a Bedrock model's id."""
    query: Query
    headers: CIMultiDict[str]
    body: bytes

    @property
    def target(self) -> str:
        """The path and the query as they are sent."""
        path = _encoded_path(self.base_url, self.path)
        return f"{path}?{urlencode(self.query, safe=':,;$/*', quote_via=quote)}" if self.query else path


@lru_cache(maxsize=256)
def _encoded_path(base_url: str, path: str) -> str:
    return URL(base_url).raw_path.rstrip("/") + quote(path, safe="/:@!$&'()*+,;=%") or "/"

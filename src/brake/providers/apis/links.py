"""Points a reply's links to further pages at the proxy.

A client follows such a link with its own key attached, which would go around the cap and hand the provider a
Brake key.
"""

import re
from collections.abc import Callable, Collection
from functools import lru_cache
from urllib.parse import quote, unquote

_AMPERSAND = re.compile(rb"&amp;|&|\\u0026")


def rewrite(
    text: bytes,
    origins: tuple[str, ...],
    proxy_url: str,
    is_served: Callable[[str], bool],
    key_parameters: Collection[str],
) -> bytes:
    """Rewrites each link that is a whole JSON string or header value, and whose path `is_served`."""
    proxy = quote(proxy_url, safe=":/[]", errors="replace").encode()  # Its host is the caller's text.
    keys = tuple(f"{name}=".encode() for name in key_parameters)

    def replace(link: re.Match[bytes]) -> bytes:
        path, _, query = link[1].partition(b"?")
        if not is_served(unquote(path.replace(b"\\/", b"/"))):
            return link[0]
        kept = b"&".join(pair for pair in _AMPERSAND.split(query) if not pair.startswith(keys))
        return proxy + path + (b"?" + kept if kept else b"")

    return _links(origins).sub(replace, text)


@lru_cache(maxsize=256)
def _links(origins: tuple[str, ...]) -> re.Pattern[bytes]:
    origin = "|".join(re.escape(each).replace("/", r"\\?/") for each in origins)
    return re.compile(rf'(?<![^"<])(?:{origin})(\\?/(?:[^\s"<>\\]|\\[/u])*+)(?![^">])'.encode())

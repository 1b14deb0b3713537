"""The credentials on a request, and which of its headers may go on to the provider."""

from aiohttp.web import BaseRequest
from msgspec import Struct
from multidict import CIMultiDict

from brake.core.errors import BrakeError
from brake.core.ids import BRAKE_SECRET
from brake.formats.fields import Fields
from brake.providers.clouds.google import URL_MARK
from brake.providers.untouched import ROUTE_OVERRIDES
from brake.proxy.ingress.routes import Route

HOP_BY_HOP = (
    *("connection", "keep-alive", "proxy-connection", "proxy-authenticate", "proxy-authorization"),
    *("te", "trailer", "transfer-encoding", "upgrade", "content-length", "content-encoding"),
)
# An override would make the provider run another route than the one that was priced.
_DROPPED = frozenset({*HOP_BY_HOP, "host", "expect", "accept-encoding", "cookie", *ROUTE_OVERRIDES})


class Presented(Struct, gc=False):
    """The credentials on a request."""

    token: str
    """Its virtual key, which is gone from `headers` and from the route's path and query."""
    own: list[str]
    """The caller's own provider credentials, which go through."""
    headers: CIMultiDict[str]


def take_credentials(request: BaseRequest, route: Route) -> Presented:
    tokens = [request.headers["x-brake-key"]] if "x-brake-key" in request.headers else []
    own = []
    headers: CIMultiDict[str] = CIMultiDict()
    for name, value in request.headers.items():
        lower = name.lower()
        if lower in _DROPPED or lower.startswith("x-brake-"):
            continue
        if "sb" in value and (found := BRAKE_SECRET.findall(value)):
            tokens += found
            continue
        if lower in route.provider.key_headers:
            if not (secret := value.removeprefix("Bearer").strip()):
                continue
            own.append(secret)
        headers[name] = f"{headers[name]}, {value}" if name in headers else value
    if route.path.startswith("/sb"):  # From a client that sends its own login, and can add no header.
        segment, _, rest = route.path[1:].partition("/")
        if BRAKE_SECRET.fullmatch(token := segment.removesuffix(URL_MARK)):
            tokens.append(token)
            route.path = f"/{rest}"
    if route.query:
        kept = []
        for name, value in route.query:
            if BRAKE_SECRET.fullmatch(bare := value.removeprefix("AIza")):
                tokens.append(bare)
                continue
            if name in route.provider.key_parameters and value:
                own.append(value)
            kept.append((name, value))
        route.query = kept
    return Presented(tokens[0].strip() if tokens else "", own, headers)


def take_from_body(body: bytes, field: str, presented: Presented) -> bytes:
    """Adds the key in a JSON body's `field` to `presented`, and returns the body without a virtual one."""
    try:
        fields = Fields.of_body(body)
        value = fields.string(field).strip()
    except BrakeError:
        return body  # Pricing refuses it, once the caller is known.
    if BRAKE_SECRET.fullmatch(value):
        presented.token = presented.token or value
        return fields.edited({field: None})
    if value:
        presented.own.append(value)
    return body

"""AWS's Signature Version 4: reading a caller's, checking it, and signing the request that Brake sends.

A signature covers the host, the path and the body, so a caller's own can never be forwarded.
"""

import calendar
import hmac
import re
import time
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from yarl import URL

from brake.providers.auth import keys
from brake.providers.auth.request import UpstreamRequest
from brake.providers.descriptor import Auth

ALGORITHM = "AWS4-HMAC-SHA256"
TOKEN_HEADER = "x-amz-security-token"
_AUTHORIZATION = re.compile(
    ALGORITHM + r" Credential=([^/]+)/\d{8}/([^/]*)/([^/]+)/aws4_request, ?"
    r"SignedHeaders=([^,]+), ?Signature=([0-9a-f]+)"
)
_OF_A_SIGNATURE = ("authorization", "x-amz-date", TOKEN_HEADER, "x-amz-content-sha256")
_SKEW_SECONDS = 15 * 60


class Identity(NamedTuple):
    """AWS credentials, under botocore's names."""

    access_key: str
    secret_key: str
    token: str | None = None

    def __repr__(self) -> str:
        return "Identity(...)"


class Scope(NamedTuple):
    region: str
    service: str


class Signature(NamedTuple):
    """What a caller's `Authorization` header says."""

    access_key: str
    scope: Scope
    signed_headers: list[str]
    digest: str

    @classmethod
    def of(cls, headers: Mapping[str, str]) -> "Signature | None":
        found = _AUTHORIZATION.fullmatch(headers.get("authorization", ""))
        return cls(found[1], Scope(found[2], found[3]), found[4].split(";"), found[5]) if found else None

    def is_by(
        self, identity: Identity, method: str, target: str, headers: Mapping[str, str], body: bytes
    ) -> bool:
        """Whether the request was signed with this secret, and lately. A key's id alone is no secret."""
        stamp = headers.get("x-amz-date", "")
        try:
            signed_at = calendar.timegm(time.strptime(stamp, "%Y%m%dT%H%M%SZ"))
        except ValueError:
            return False
        signer, request = _botocore(identity, self.scope, method, "http://brake" + target, body)
        request.context["timestamp"] = stamp
        signed = type(request.headers)()
        for name in self.signed_headers:
            signed[name] = headers.get(name, "")
        signer.headers_to_sign = lambda _: signed
        try:
            to_sign = signer.string_to_sign(request, signer.canonical_request(request))
        except UnicodeError:
            return False
        is_recent = abs(time.time() - signed_at) <= _SKEW_SECONDS
        return is_recent and hmac.compare_digest(signer.signature(to_sign, request), self.digest)


def sign(identity: Identity, scope: Scope, request: UpstreamRequest) -> None:
    _drop_signature(request)
    signer, signed = _botocore(identity, scope, request.method, "http://brake" + request.target, request.body)
    signed.headers["host"] = URL(request.base_url).host_port_subcomponent
    # AWS wants its own headers signed. Any other may be changed by a proxy on the way.
    for name, value in request.headers.items():
        if name.lower().startswith("x-amz") or name.lower() == "content-type":
            signed.headers[name] = value.encode(errors="replace").decode()
    signer.add_auth(signed)
    for name in _OF_A_SIGNATURE:
        if name in signed.headers:
            request.headers[name] = signed.headers[name]


async def bearer_instead(auth: Auth, secret: str, request: UpstreamRequest) -> None:
    """A key that Brake lends is one of Bedrock's bearer keys."""
    _drop_signature(request)
    await keys.in_header(auth, secret, request)


def _drop_signature(request: UpstreamRequest) -> None:
    for name in _OF_A_SIGNATURE:
        request.headers.popall(name, None)


def _botocore(identity: Identity, scope: Scope, method: str, url: str, body: bytes) -> tuple[Any, Any]:
    from botocore.auth import SigV4Auth  # type: ignore[import-untyped]
    from botocore.awsrequest import AWSRequest  # type: ignore[import-untyped]

    query = parse_qsl(urlsplit(url).query, keep_blank_values=True)
    request = AWSRequest(method, url.partition("?")[0], data=body, params=query)
    return SigV4Auth(identity, scope.service, scope.region), request

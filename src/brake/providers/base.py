"""The contract between a provider and the proxy.

A `Provider` reads a request into a `Quote`, and the quote makes the `Meter` that reads the reply. A
request that cannot be read or priced raises `BrakeError`; a reply that cannot be read never raises, and
has no exact charge.
"""

from abc import ABC, abstractmethod
from collections.abc import MutableMapping, Sequence
from typing import Literal

from msgspec import Struct
from multidict import CIMultiDict

from brake.formats.base import Query, Quote, Request
from brake.pricing import PriceBook

ErrorStyle = Literal["anthropic", "openai", "gemini", "plain"]

MODEL_SILENCE_SECONDS = 15 * 60
API_SILENCE_SECONDS = 30
MAX_BODY = 64 * 1024 * 1024


class UpstreamRequest(Struct, gc=False):
    """A request in its final form. A credential is added to it, or signs it, last of all."""

    base_url: str
    method: str
    path: str
    """Percent-decoded."""
    query: Query
    headers: CIMultiDict[str]
    body: bytes


class Provider(ABC):
    """One upstream origin."""

    id: str
    """For `prov:` scopes, credentials, settings and reports."""
    base_url: str
    key_variables: Sequence[str] = ()
    error_style: ErrorStyle = "plain"
    """The shape of `error` in a refusal. Every style but `plain` marks a model API."""
    silence_seconds = API_SILENCE_SECONDS
    needs_key = True
    key_headers: Sequence[str] = ("authorization", "x-api-key", "x-goog-api-key", "x-subscription-token")
    """With `key_parameters`, where a caller's own credential may be. Header names are in lower case."""
    key_parameters: Sequence[str] = ("key", "access_token", "apiKey", "api_key")
    key_field = ""
    """The field of a JSON body in which some clients send their key."""
    max_body = MAX_BODY

    @property
    def is_model_api(self) -> bool:
        return self.error_style != "plain"

    @abstractmethod
    def quote(self, request: Request, prices: PriceBook) -> Quote: ...

    @abstractmethod
    def authorize(self, secret: str, headers: MutableMapping[str, str], query: Query) -> None:
        """Puts a real key where the provider looks for it."""

    def rewrite_reply(self, body: bytes, proxy_url: str) -> bytes:
        """A whole body or a link header as the client should see it. `proxy_url` ends with the prefix."""
        return body

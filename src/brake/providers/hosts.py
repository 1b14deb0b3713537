"""The compatible hosts whose prices need more than their descriptors say."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from msgspec import structs

from brake.formats.base import Request
from brake.formats.quote import Destination
from brake.pricing import zoned
from brake.providers.descriptor import Descriptor, Endpoint
from brake.providers.model_api import ModelApi
from brake.providers.setup import Setup


class Ollama(ModelApi):
    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        super().__init__(descriptor, setup, environ)
        # At its cloud's own address every model is a cloud model, whatever its name.
        if f".{urlsplit(self.base_url).hostname}".rstrip(".").endswith(".ollama.com"):
            self.price_namespace = "ollama-cloud"


class HuggingFace(ModelApi):
    def destination(self, request: Request, endpoint: Endpoint, parts: Mapping[str, str]) -> Destination:
        """Prices the call in its partner's zone, since the reply names the model without `:partner`."""
        to = super().destination(request, endpoint, parts)
        partner = parts.get("partner") or self.model_named(request, parts).partition(":")[2]
        if not partner or self.setup.free:
            return to
        return structs.replace(to, price_namespace=zoned(self.price_namespace, partner))

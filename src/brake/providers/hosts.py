"""The compatible hosts whose prices need more than their descriptors say."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from brake.providers.descriptor import Descriptor
from brake.providers.model_api import ModelApi
from brake.providers.setup import Setup


class Ollama(ModelApi):
    def __init__(self, descriptor: Descriptor, setup: Setup, environ: Mapping[str, str]) -> None:
        super().__init__(descriptor, setup, environ)
        # At its cloud's own address every model is a cloud model, whatever its name.
        if f".{urlsplit(self.base_url).hostname}".rstrip(".").endswith(".ollama.com"):
            self.price_namespace = "ollama-cloud"

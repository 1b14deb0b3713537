"""What keeps a process quick to start and to exit."""

import gc
import os
from importlib import import_module

# Allocations between collections. Loading all of Brake takes fewer than the first.
_WHILE_LOADING = 500_000
_WHILE_SERVING = 10_000


def begin() -> None:
    """Puts off garbage collection, which during imports frees nothing and takes long."""
    gc.set_threshold(_WHILE_LOADING)


def finish() -> None:
    """What is loaded by now lasts for good, so no collection looks at it again, not even those at exit."""
    gc.freeze()
    gc.set_threshold(_WHILE_SERVING)


def import_aiohttp() -> None:
    """Call it before anything else imports aiohttp, and before any thread reads the environment.

    Much of that import is parsing the system's CA bundle for a default TLS context. Brake never uses that
    context, since every connection gets `trust_roots.tls_context`, so aiohttp is shown an empty bundle.
    """
    bundle = os.environ.get("SSL_CERT_FILE")
    os.environ["SSL_CERT_FILE"] = os.devnull
    try:
        import_module("aiohttp")
    finally:
        if bundle is None:
            del os.environ["SSL_CERT_FILE"]
        else:
            os.environ["SSL_CERT_FILE"] = bundle

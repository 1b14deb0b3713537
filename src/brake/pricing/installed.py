"""The catalog of the genai-prices release that Brake pins."""

import importlib
import importlib.util
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType

from brake.core import paths
from brake.pricing import catalog
from brake.pricing.catalog import Catalog

VERSION = "0.4.0"
DATE = "2026-12-15"  # The last day on which that release says that it checked a price.

_PACKAGE = "_brake_genai_prices"
_CLASSES = (
    *("Provider", "ModelInfo", "ModelPrice", "TieredPrices", "Tier", "PriceVariant", "ConditionalPrice"),
    *("StartDateConstraint", "TimeOfDateConstraint", "UsageExtractor", "UsageExtractorMapping", "ArrayMatch"),
    *(f"Clause{kind}" for kind in ("Equals", "StartsWith", "EndsWith", "Contains", "Regex", "Or", "And")),
)


def installed_catalog(cache_dir: Path | None) -> Catalog:
    path = cache_dir and cache_dir / f"prices-{VERSION}-{catalog.FORMAT}.json"
    if path:
        with suppress(OSError):
            if cached := catalog.load(path.read_bytes()):
                return cached
    compiled = _compiled()
    if path:
        with suppress(OSError):  # Without the cache, the next start is only slower.
            paths.write_private(path, compiled.decode())
    loaded = catalog.load(compiled)
    if loaded is None:
        raise RuntimeError("the compiled prices cannot be read back")
    return loaded


@cache
def _compiled() -> bytes:
    return catalog.compile_providers(_providers(), f"genai-prices {VERSION}", DATE)


def _providers() -> object:
    """Runs the package's data module with `dict` for each of its classes, which gives the published shape.

    Importing the package itself would keep pydantic and an HTTP client in the proxy's memory for good.
    """
    spec = importlib.util.find_spec("genai_prices")
    if spec is None:
        raise ModuleNotFoundError("genai-prices is not installed")
    package, classes = ModuleType(_PACKAGE), ModuleType(f"{_PACKAGE}.types")
    package.__path__ = list(spec.submodule_search_locations or ())
    vars(classes).update(dict.fromkeys(_CLASSES, dict))
    sys.modules.update({package.__name__: package, classes.__name__: classes})
    try:
        return importlib.import_module(f"{_PACKAGE}.data").providers
    finally:
        for name in (package.__name__, classes.__name__, f"{_PACKAGE}.data"):
            sys.modules.pop(name, None)

"""What models cost. The tables are loaded on first use, so importing this is cheap.

`catalog` holds genai-prices' data as integers, `overlay` what that data lacks, and `overrides` the user's
own prices. `lists` searches the first two by name, and `derive` chooses the listing for a model at a host.
`book` puts it all together into the `Model` values of `rates`.
"""

from brake.pricing.book import PriceBook
from brake.pricing.catalog import PUBLISHED_URL, compile_published
from brake.pricing.media import MediaRates
from brake.pricing.model_rows import PriceRow
from brake.pricing.namespaces import FREE, GATEWAY, bedrock_namespace, zoned, zones_of
from brake.pricing.overrides import check_overrides, route_key
from brake.pricing.rates import Model, Rates, Usage

__all__ = [
    "FREE",
    "GATEWAY",
    "PUBLISHED_URL",
    "MediaRates",
    "Model",
    "PriceBook",
    "PriceRow",
    "Rates",
    "Usage",
    "bedrock_namespace",
    "check_overrides",
    "compile_published",
    "route_key",
    "zoned",
    "zones_of",
]

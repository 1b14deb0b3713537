"""What models cost. The tables are loaded on first use, so importing this is cheap.

`catalog` holds genai-prices' data as integers, `overlay` what that data lacks, and `overrides` the user's
own prices. `book` puts the three together into the `Model` values of `rates`.
"""

from brake.pricing.book import PriceBook, PriceRow
from brake.pricing.catalog import PUBLISHED_URL, compile_published
from brake.pricing.overrides import check_overrides
from brake.pricing.rates import Model, Rates, Usage

__all__ = [
    "PUBLISHED_URL",
    "Model",
    "PriceBook",
    "PriceRow",
    "Rates",
    "Usage",
    "check_overrides",
    "compile_published",
]

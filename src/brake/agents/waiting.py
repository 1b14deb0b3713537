"""The tools with which an agent waits for work that runs elsewhere. To repeat one is no loop."""

import re
from collections.abc import Callable
from typing import NamedTuple


class WaitingTool(NamedTuple):
    failure: str
    """A pattern for the results which show that there was nothing to wait for. To repeat those is a loop."""
    only_waits: Callable[[str], bool] = lambda arguments: True
    """For a tool that can also do other things."""

    def has_failed(self, result: str) -> bool:
        return re.search(self.failure, result[:1000]) is not None

"""What a call needs of its session's pauser, under any `--on-cap` but `refuse`."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from brake.core.errors import BrakeError


class Parking(Protocol):
    waits: bool
    """The run pauses at a cap, so no reply need be cut short to fit one."""
    ending: BrakeError | None
    """Why the run is to end, once it is."""

    @property
    def is_pausing(self) -> bool:
        """From the first parked call until the calls may go again."""

    def running(self) -> AbstractAsyncContextManager[None]:
        """Around a call's admission and reply. It waits out a pause, and raises the STOP of an ending run."""

    async def unpaused(self) -> None:
        """Returns when no pause is under way."""

    async def park(self, refusal: BrakeError, of_child: bool = False) -> bool:
        """True once the call should be tried again. Call it outside `running`, with the refusal recorded."""

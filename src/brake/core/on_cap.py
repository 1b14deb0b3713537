"""What a session does when it reaches a cap."""

from typing import Literal, get_args

OnCap = Literal["refuse", "exit", "wait", "ask"]
ON_CAP_MODES: tuple[OnCap, ...] = get_args(OnCap)

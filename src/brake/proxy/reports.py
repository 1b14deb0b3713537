"""The one record of a call that the log and the metrics read. It has no secret, prompt, path or query."""

from msgspec import Struct


class CallReport(Struct, rename="camel", gc=False):
    id: str
    provider: str = ""
    model: str = ""
    agent: str = ""
    session: str = ""
    key_id: str = ""
    status: int = 0
    """What the client got, or 0 if it had left."""
    outcome: str = "left"
    """How the hold ended, `free`, or the type of the refusal."""
    refused: bool = False
    cost_micros: int = 0
    estimated: bool = False
    admission_ms: float = 0
    """From the end of the request's body to its admission: pricing, counting, the ledger and any wait."""
    upstream_ms: float = 0
    total_ms: float = 0

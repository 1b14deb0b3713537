"""Connections to the providers.

- A request is never sent twice, since a provider could bill both.
- `Attempt.sent` stays false until a connection is ready for the request, whatever ends the attempt.
- The network's faults are raised as `upstream_unavailable` or `upstream_timeout`, and quote no URL.

`client` sends, `exchange` writes a request and reads its reply, `connections` keeps the pool, `breaker` stops
retries into a gateway that loses requests, and `failures` words what went wrong.
"""

from brake.proxy.upstream.client import Upstream
from brake.proxy.upstream.exchange import Attempt, Reply

__all__ = ["Attempt", "Reply", "Upstream"]

"""Which gateways a locked command may have Brake call. It has the session key, so it can sign for any.

Being metered is not enough. A call is priced by the format that the signer chose, so an address such as
https://api.tavily.com/search, signed as a model gateway, would turn a paid route into a free one.
"""

import re
from collections.abc import Mapping

from yarl import URL

from brake.agents.gateways import Ticket
from brake.core.errors import BrakeError
from brake.intercept import hosts
from brake.intercept.gate import Gate
from brake.intercept.plan import Kind, Sorter
from brake.providers import gateways

# With no query, fragment or the like, which would make a provider ignore the route that was priced.
_PLAIN_ADDRESS = re.compile(r"https?://[\w.:\[\]-]+(?:/[\w~-][\w.~-]*)*/?", re.ASCII)


def refusal(gate: Gate, sorter: Sorter, upstreams: Mapping[str, str], ticket: Ticket) -> BrakeError | None:
    """`upstreams` is as in `Connection`."""
    url, is_plain = URL(ticket.url), _PLAIN_ADDRESS.fullmatch(ticket.url)
    known = upstreams.get(gateways.digest(ticket.url))
    if is_plain and known and ticket.format in (known, *gateways.MAKERS):
        return None
    host, port = hosts.split(hosts.join(url.raw_host or "", url.port))
    shown = url.host_port_subcomponent
    advice = "The user can name it in Brake's settings"
    if sorter.kind(host, port) is Kind.METERED:
        if is_plain and url.scheme == "https" and gateways.host_of(ticket.url):
            return None
    elif gate.reaches(host, port):
        return None
    else:
        advice += f", or allow it with --allow-host {shown}"
    cause = f"brake: this session's network is locked, and the gateway at {shown} is not allowed."
    return BrakeError("forbidden", cause, advice=f"{advice}.")

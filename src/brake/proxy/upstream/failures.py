"""Words for the network's faults. An error's own text is not used: it may hold a URL with a key."""

import os
import ssl

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from brake.core.errors import BrakeError
from brake.core.loopback import is_loopback
from brake.core.outer_proxy import OuterProxy
from brake.core.trust_roots import explain_tls_failure
from brake.proxy import header_limits


def unreachable(provider_id: str, cause: str) -> BrakeError:
    """Nothing was sent."""
    return BrakeError("upstream_unavailable", f"brake: {provider_id} could not be reached. {cause}")


def explain_unsent(error: Exception, url: URL, proxy: OuterProxy | None) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return explain_tls_failure(error.certificate_error)
    if isinstance(error, aiohttp.ClientConnectorError) and isinstance(error.os_error, ssl.SSLError):
        return explain_tls_failure(error.os_error)
    if isinstance(error, ValueError):
        return "Its address, its key or a header has a character that HTTP does not allow."
    if proxy is None and is_loopback(url.host or ""):
        return f"The connection failed ({_reason(error)}). Start its server, at {url.host_port_subcomponent}."
    if proxy is None:
        return f"The connection failed ({_reason(error)}). If this network needs a proxy, set HTTPS_PROXY."
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return proxy.explain_refusal(error.status)
    return f"The connection through the proxy in {proxy.variable} failed ({_reason(error)})."


def broken(provider_id: str, error: Exception) -> BrakeError:
    """The request was sent, and its reply is missing or unfinished."""
    if isinstance(error, TimeoutError):
        return BrakeError("upstream_timeout", f"brake: {provider_id} did not answer in time.")
    cause = "broke off its reply"
    if isinstance(error, HttpProcessingError):
        cause = "sent a reply that is not valid HTTP"
        if header_limits.were_passed(error.message):
            cause = f"sent headers over the limit of {header_limits.STATED}"
    return BrakeError("upstream_unavailable", f"brake: {provider_id} {cause}.")


def _reason(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "no answer in time"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "unknown host name"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the answer is not HTTP"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return "closed by the other end"

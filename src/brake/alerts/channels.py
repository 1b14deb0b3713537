"""Sends one message to one URL, and blocks until it is done. No error quotes the URL or the reply."""

import asyncio
import hmac
import os
import re
import tempfile
import time
from typing import TYPE_CHECKING

from brake.alerts.destinations import apprise_url, preset_of
from brake.alerts.message import Message
from brake.core.errors import BrakeError
from brake.core.outer_proxy import proxy_for
from brake.core.trust_roots import explain_tls_failure, roots_pem, tls_context
from brake.core.urls import is_whole_url
from brake.ledger.queries.outbox import Outcome

if TYPE_CHECKING:
    from apprise import NotifyBase

TIMEOUT_SECONDS = 10

_SEVERITY = {
    "threshold": "warning",
    "quota": "warning",
    "blocked": "failure",
    "loop": "failure",
    "kill": "failure",
}


def check_url(url: str) -> "NotifyBase | None":
    """The apprise service for a message, or None for signed JSON. Raises ValueError if it is neither."""
    if not url.isprintable() or "://" not in url:
        raise ValueError("must be an http(s) URL, or an apprise URL such as slack://… or mailto://…")
    if preset_of(url) != "raw":
        return _service(url)
    if not is_whole_url(url):
        raise ValueError("is not a whole http(s) URL")
    return None


def send(url: str, secret: str, message: Message) -> Outcome:
    try:
        service = check_url(url)
    except ValueError as error:
        return Outcome(False, error=f"the URL {error}")
    if service is None:
        return asyncio.run(_post(url, secret, message.as_json()))
    return _notify(service, message)


async def _post(url: str, secret: str, body: bytes) -> Outcome:
    import aiohttp

    timestamp = str(int(time.time()))
    signature = hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "brake",
        "X-Brake-Timestamp": timestamp,
        "X-Brake-Signature": f"sha256={signature}",
    }
    try:
        proxy = proxy_for(url)
    except BrakeError as error:
        return Outcome(False, error=error.phrase)
    via = proxy.url if proxy else None
    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=tls_context())) as session,
            session.post(url, data=body, headers=headers, allow_redirects=False, proxy=via) as reply,
        ):
            return Outcome(True, reply.status) if reply.status < 300 else _refused(reply.status)
    except TimeoutError:
        return Outcome(False, error=f"no answer in {TIMEOUT_SECONDS} seconds")
    except aiohttp.ClientConnectorCertificateError as error:
        return Outcome(False, error=explain_tls_failure(error.certificate_error).rstrip("."))
    except aiohttp.ClientSSLError as error:
        return Outcome(False, error=explain_tls_failure(error.os_error).rstrip("."))
    except aiohttp.ClientHttpProxyError as error:
        return Outcome(False, error=proxy.explain_refusal(error.status).rstrip(".") if proxy else "")
    except aiohttp.ClientConnectorDNSError:
        return Outcome(False, error="its host name is unknown")
    except (aiohttp.ClientError, OSError, ValueError) as error:
        number = getattr(error, "errno", None)
        return Outcome(False, error=os.strerror(number).lower() if number else type(error).__name__)


def _service(url: str) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset

    # With a time limit of its own, apprise would use threads that hold up a process's exit.
    asset = AppriseAsset(app_id="Brake", app_desc="Brake", app_url="", async_mode=False, service_timeout=0)
    asset.http_redirects = False
    asset.image_url_mask = asset.image_url_logo = ""
    try:
        service = Apprise.instantiate(apprise_url(url), asset)
    except Exception:  # Each of its many services parses its own URLs, and may quote one as it fails.
        service = None
    if service is None:
        raise ValueError("is not one that apprise can send to from this machine")
    return service


def _notify(service: "NotifyBase", message: Message) -> Outcome:
    from apprise import Apprise, NotifyFormat

    markdown = service.resolve_format(NotifyFormat.MARKDOWN) != NotifyFormat.TEXT
    with tempfile.NamedTemporaryFile(suffix=".pem") as roots:
        roots.write(roots_pem())
        roots.flush()
        if service.verify_certificate and roots.tell():
            # apprise hands this to requests, which takes a path too.
            service.verify_certificate = roots.name  # type: ignore[assignment]
        result = Apprise(service).notify(
            message.as_prose(markdown),
            f"Brake: {message.title}",
            _SEVERITY.get(message.alert.type, "info"),
            NotifyFormat.MARKDOWN if markdown else NotifyFormat.TEXT,
        )
    if result:
        return Outcome(True)
    if status := re.search(r"error=([0-9]{3})\b", " ".join(entry.message for entry in result.logs())):
        return _refused(int(status[1]))
    return Outcome(False, error="the service could not be reached, or refused the message")


def _refused(status: int) -> Outcome:
    redirect = ", and redirects are not followed" if status < 400 else ""
    return Outcome(False, status, f"it answered {status}{redirect}")

"""Reads a cost report from its provider.

An admin key can manage a whole organization. So it goes to one address, no redirect is followed, and no
message repeats a reply's text, which may quote the key.
"""

import re
import time
from collections import Counter
from collections.abc import Mapping
from urllib.parse import urlencode, urlsplit

from brake.core.errors import BrakeError
from brake.core.http_client import Reply, fetch
from brake.core.loopback import is_loopback
from brake.core.text import counted
from brake.core.windows import DAY, Window
from brake.policy.settings.model import Settings
from brake.providers.gateways import host_of, version_of
from brake.reconcile.reports import OddReport, Page, Report

SILENCE_SECONDS = 30
# This plus SILENCE_SECONDS must stay under the time that a command waits for its server.
TOTAL_SECONDS = 120
MAX_PAGE_BYTES = 16 * 1024 * 1024
SPARE_PAGES = 20
"""Allowed beyond one page for each day."""


def admin_key(report: Report, environ: Mapping[str, str]) -> str:
    """Empty if none is set. Quotes are dropped, since `docker --env-file` keeps them."""
    key = environ.get(report.key_variable, "").strip().strip("'\"")
    if not re.fullmatch(r"[!-~]{0,1000}", key):
        message = f"{report.key_variable} is not a key: it is too long, or has a space or an odd character."
        raise BrakeError("invalid_input", message, advice="Copy the key again.")
    return key


def address(report: Report, settings: Settings) -> str:
    """Where the admin key goes: the provider's API, or its `baseUrl` if that is HTTPS or on loopback.

    A `baseUrl` that has a format, or is another provider's host, is a gateway and never gets the key.
    """
    setup = settings.providers.get(report.provider.prefix)
    if setup and setup.base_url and not setup.format:
        url, owner = urlsplit(setup.base_url), host_of(setup.base_url)
        is_private = url.scheme == "https" or is_loopback(url.hostname or "")
        if is_private and owner in (None, report.provider):
            return setup.base_url.removesuffix(version_of(setup.base_url))
    return report.provider.base_url


def billed_by_day(report: Report, url: str, key: str, span: Window, part: str) -> Counter[int]:
    """Nano-dollars by the start of each day. All pages are read, or it raises: a part would look whole."""
    billed: Counter[int] = Counter()
    query = report.query(span, part)
    cursors: set[str] = set()
    deadline = time.monotonic() + TOTAL_SECONDS
    while True:
        page = _page(report, url, key, query, part)
        for cost in page.costs:
            if span.start <= cost.day < span.end:
                billed[cost.day] += cost.nanos
        if page.cursor is None:
            return billed
        if page.cursor in cursors or len(cursors) >= (span.end - span.start) // DAY + SPARE_PAGES:
            raise _unreadable(report, url, f"it had not ended after {counted(len(cursors) + 1, 'page')}")
        if time.monotonic() > deadline:
            message = f"{report.name}'s cost report took more than {TOTAL_SECONDS} seconds."
            raise BrakeError("upstream_timeout", message, advice="Ask for fewer days.")
        cursors.add(page.cursor)
        query["page"] = page.cursor


def _page(report: Report, url: str, key: str, query: Mapping[str, str | int], part: str) -> Page:
    path, headers = f"{report.path}?{urlencode(query)}", report.headers(key) | {"User-Agent": "brake"}
    reply = fetch(
        url, "GET", path, headers, timeout=SILENCE_SECONDS, server=report.name, most_bytes=MAX_PAGE_BYTES + 1
    )
    if reply.status != 200:
        raise _refusal(report, url, reply)
    if len(reply.body) > MAX_PAGE_BYTES:
        raise _unreadable(report, url, f"a page is over {MAX_PAGE_BYTES >> 20} MB")
    try:
        return report.read(reply.body, part)
    except OddReport as error:
        raise _unreadable(report, url, str(error)) from None
    except (ValueError, ArithmeticError, RecursionError):
        raise _unreadable(report, url, "it is not JSON in the documented shape") from None


def _refusal(report: Report, url: str, reply: Reply) -> BrakeError:
    source = _source(report, url)
    if reply.status in (401, 403):
        cause, advice = f"{source} refused the key in {report.key_variable}", report.key_advice
    elif reply.status == 429:
        wait = reply.headers.get("Retry-After", "").strip()
        pause = counted(int(wait), "second") if re.fullmatch(r"[0-9]{1,6}", wait) else "a minute"
        cause, advice = f"{source} refused the request under its rate limit", f"Try again in {pause}."
    elif reply.status >= 500:
        cause, advice = f"{source} failed to give its cost report", "Try again later."
    elif 300 <= reply.status < 400:
        cause, advice = f"{source} answered with a redirect", "Brake sends an admin key nowhere else."
    else:
        cause = f"{source} refused the request for its cost report"
        advice = f"Check the {report.part}'s id if you gave one, or ask for fewer days."
    advice = f"{advice} {_if_moved(report, url)}" if reply.status != 429 else advice
    return BrakeError("upstream_unavailable", f"{cause} (HTTP {reply.status}).", advice=advice.strip())


def _unreadable(report: Report, url: str, cause: str) -> BrakeError:
    message = f"The cost report from {_source(report, url)} cannot be read: {cause}."
    advice = _if_moved(report, url) or "Nothing was compared. Try again later, or upgrade Brake."
    return BrakeError("upstream_unavailable", message, advice=advice)


def _source(report: Report, url: str) -> str:
    return report.name if url == report.provider.base_url else f"{report.name} at {urlsplit(url).netloc}"


def _if_moved(report: Report, url: str) -> str:
    if url == report.provider.base_url:
        return ""
    return (
        f"If providers.{report.provider.prefix}.baseUrl in the settings is a gateway, "
        f'give it a "format", and Brake will ask {report.name} itself.'
    )

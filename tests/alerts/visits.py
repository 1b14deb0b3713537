"""Opening an alert's link with no browser."""

import html
import re
from urllib.parse import urlencode, urlsplit

from tests.support.client import Request

MASTER_KEY = {"BRAKE_MASTER_KEY": "a made-up master key"}


def visit(url, method="GET", form=None):
    parts = urlsplit(url)
    return Request(f"http://{parts.netloc}", parts.path, form, {}, method).send()


def words(page):
    """What a person reads on it."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text.partition("<main>")[2])).split())


def submit(url, page, **typed):
    """Presses the first button of a page that was opened earlier."""
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page.text))
    return visit(url, "POST", urlencode(fields | typed).encode())

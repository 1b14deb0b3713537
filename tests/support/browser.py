"""The system's Chromium, kept from calling home."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from .needs import require


@contextmanager
def chromium(home):
    """Playwright's own flags switch off Chromium's background networking, updates and sync."""
    program = require("chromium", "apt-get install chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program,
            args=["--disable-gpu", "--disable-quic"],
            env={"HOME": str(home), "PATH": "/usr/bin:/bin"},
        )
        yield browser
        browser.close()

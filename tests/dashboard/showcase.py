"""Takes pictures of the dashboard over a made-up working day. `scripts/screenshot` runs it."""

import random
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from brake.core.charges import Charge
from brake.core.scopes import Payer
from brake.core.windows import HOUR, MINUTE, now_ms
from tests.support.browser import chromium
from tests.support.client import bearer, call, model_call, post
from tests.support.fake_provider import FakeProvider, Gate, Reply
from tests.support.harness import Brake
from tests.support.history import Past, record
from tests.support.waiting import wait_until

# An agent, its provider and model, and what a typical call costs in cents.
WORK = [
    ("claude", "anthropic", "claude-opus-5-6", 14),
    ("claude", "anthropic", "claude-sonnet-5-6", 6),
    ("claude", "anthropic", "claude-haiku-5-5", 2),
    ("codex", "openai", "gpt-6.3-astra", 7),
    ("gemini", "gemini", "gemini-3.1-pro-preview", 5),
]
# Calls in each hour, from midnight.
BUSYNESS = [2, 1, 1, 3, 1, 1, 2, 6, 18, 42, 58, 50, 24, 38, 66, 60, 44, 36, 20, 9, 14, 16, 7, 3]
AFTERNOON = 16
RUNNING = [(WORK[0], 5, 31), (WORK[3], 10, 44), (WORK[4], 5, 17)]  # With its budget and its calls so far.
VIEWS = {"wide": {"width": 1280, "height": 800}, "narrow": {"width": 390, "height": 844}}


def past_call(draw, at, work, session=None):
    agent, provider, model, cents = work
    cost = int(cents * draw.uniform(0.4, 1.6) * 10_000_000)
    tokens = (draw.randrange(200, 4000), draw.randrange(20_000, 120_000), 0, draw.randrange(100, 3000))
    odd = draw.random()
    charge = Charge(cost, model, odd < 0.08, *tokens, int(cost * draw.uniform(1, 2)))
    owner = (session["sessionId"], session["keyId"]) if session else ()
    return Past(at, charge, Payer(provider, agent, *owner), "left" if odd < 0.08 else "complete", odd > 0.9)


def work_a_day(brake, server, provider, token):
    draw, now = random.Random(5), now_ms()
    parent = brake.json("keys", "create", "--name", "laptop", "--can-mint-sessions")["id"]
    calls = [
        past_call(draw, now - back * HOUR - draw.randrange(30 * MINUTE), draw.choice(WORK))
        for back in range(1, 48)
        for _ in range(BUSYNESS[(AFTERNOON - back) % 24])
    ]
    for work, budget, count in RUNNING:
        asked = {"parentKeyId": parent, "agentId": work[0], "budgetMicros": budget * 1_000_000}
        session = post(server.api_url, "/v1/sessions", asked, bearer(token)).json
        calls += [past_call(draw, now - draw.randrange(50 * MINUTE), work, session) for _ in range(count)]
    record(brake.ledger_path, calls)
    brake.ok("cap", "set", "org", "--day", 50, "--month", 500)
    for agent, cap in (("claude", "none"), ("codex", 15), ("gemini", "none")):
        brake.ok("cap", "set", f"agent:{agent}", "--day", cap)
    call(server.url, model="no-such-model")
    provider.script = Reply(gate=Gate())
    running = model_call(server.url, key=session["token"], limit=32_000).begin()
    wait_until(lambda: provider.calls)
    return running


def photograph(browser, server, token, view, scheme, path, **options):
    page = browser.new_page(viewport=VIEWS[view], color_scheme=scheme, extra_http_headers=bearer(token))
    page.goto(server.api_url)
    page.screenshot(path=path, full_page=True, **options)
    page.close()


def main(readme_picture, folder=None):
    with tempfile.TemporaryDirectory() as root, FakeProvider() as provider, chromium(root) as browser:
        brake = Brake(Path(root), provider)
        # A zone in which it is afternoon, so that the picture is alike whenever it is taken.
        brake.env["TZ"] = f"Etc/GMT{(datetime.now(UTC).hour - AFTERNOON + 12) % 24 - 12:+}"

        def every_view(state):
            for view in VIEWS if folder else ():
                for scheme in ("light", "dark"):
                    photograph(browser, server, token, view, scheme, f"{folder}/{state}-{view}-{scheme}.png")

        try:
            server, token = brake.start(), brake.json("init")["adminToken"]
            every_view("empty")
            running = work_a_day(brake, server, provider, token)
            top = {"x": 0, "y": 0, "width": 1280, "height": 1003}
            photograph(browser, server, token, "wide", "light", readme_picture, clip=top)
            every_view("busy")
            brake.ok("kill", "--reason", "The migration agent is rewriting the same file")
            call(server.url)
            every_view("killed")
            running.close()
        finally:
            brake.close()


if __name__ == "__main__":
    main(*sys.argv[1:])

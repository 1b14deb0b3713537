"""Takes pictures of the dashboard over a made-up working day. `scripts/screenshot` runs it."""

import random
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from brake.core.charges import Charge
from brake.core.scopes import Payer
from brake.core.windows import HOUR, MINUTE, now_ms
from brake.ledger import keys, runs
from brake.ledger.stores.sqlite import SqliteStore
from tests.support.browser import chromium
from tests.support.client import Request, bearer, call, model_call, post
from tests.support.fake_provider import FakeProvider, Gate, Reply, claude_plan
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
VIEWS = {"wide": {"width": 1280, "height": 800}, "narrow": {"width": 390, "height": 844}}


class Run(NamedTuple):
    work: list
    project: str
    role: str
    budget: int
    calls: int
    minutes_ago: tuple[int, int]
    """Its start, and its end or 0."""


RUNS = [
    Run(WORK[4:], "docs-site", "tech-writer", 5, 17, (170, 140)),
    Run(WORK[:3], "storefront", "frontend-dev", 5, 42, (50, 0)),
    Run(WORK[3:4], "billing-api", "backend-dev", 10, 44, (40, 0)),
    Run(WORK[:1], "data-migration", "nightly-job", 3, 18, (30, 0)),
]


def past_call(draw, at, work, payer, subagent=""):
    *_, model, cents = work
    cost = int(cents * draw.uniform(0.4, 1.6) * 10_000_000)
    tokens = (draw.randrange(200, 4000), draw.randrange(20_000, 120_000), 0, draw.randrange(100, 3000))
    odd = draw.random()
    charge = Charge(cost, model, odd < 0.08, *tokens, int(cost * draw.uniform(1, 2)))
    return Past(at, charge, payer, "left" if odd < 0.08 else "complete", odd > 0.9, subagent)


def other_calls(draw, now):
    for back in range(1, 48):
        for _ in range(BUSYNESS[(AFTERNOON - back) % 24]):
            run = draw.choice(RUNS)
            work = draw.choice(run.work)
            payer = Payer(work[1], work[0], project=run.project, user_name=run.role)
            yield past_call(draw, now - back * HOUR - draw.randrange(30 * MINUTE), work, payer)


def play(draw, run, brake, api):
    parent = api("/v1/keys", {"name": "laptop", "canMintSessions": True, "user": run.role})["id"]
    agent = run.work[0][0]
    asked = {"parentKeyId": parent, "agentId": agent, "program": agent, "project": run.project}
    asked |= {"budgetMicros": run.budget * 10**6, "tags": {"branch": "main"}, "identical": 3}
    session = api("/v1/sessions", asked)
    start, end = (now_ms() - minutes * MINUTE for minutes in run.minutes_ago)
    store = SqliteStore(brake.ledger_path)
    with store.read() as tx:
        key = keys.by_id(tx, session["keyId"])
    works = [draw.choice(run.work) for _ in range(run.calls)]
    subagents = ("", "a3f9c21e", "a71b04d8")
    calls = [
        past_call(draw, draw.randrange(start, end), work, key.payer(work[1]), subagents[run.work.index(work)])
        for work in works
    ]
    record(brake.ledger_path, calls)
    with store.write() as tx:
        tx.run("UPDATE calls SET duration = 9000")
        tx.run("UPDATE runs SET started_at = ? WHERE session = ?", (start, key.session))
        tx.run("UPDATE run_labels SET run_at = ? WHERE run = ?", (start, key.session))
        if run.minutes_ago[1]:
            keys.revoke(tx, key.id)
            runs.note_exit(tx, key.session, 0)
            tx.run("UPDATE runs SET ended_at = ? WHERE session = ?", (end, key.session))
    store.close()
    return session


def work_a_day(brake, server, provider, api):
    draw = random.Random(5)
    record(brake.ledger_path, other_calls(draw, now_ms()))
    brake.ok("cap", "set", "org", "--day", 60, "--month", 500)
    brake.ok("cap", "set", "project:storefront", "--week", 100)
    sessions = [play(draw, run, brake, api) for run in RUNS]
    for agent in ("claude", "codex", "gemini"):
        brake.ok("cap", "set", f"agent:{agent}", "--day", "none")
    call(server.url, model="no-such-model")
    call(server.url, key=sessions[3]["token"], prompt="long " * 200_000)
    provider.script = Reply(gate=Gate())
    running = model_call(server.url, key=sessions[1]["token"], limit=32_000).begin()
    wait_until(lambda: provider.calls)
    return sessions, running


def make_trouble(server, provider, api, sessions):
    """One run is paused at its budget, one is in a loop and one is killed. A subscription is nearly full."""
    provider.script = Reply(headers=claude_plan(82.5, 41))
    login = bearer("sk-ant-oat01-made-up") | {"anthropic-version": "2023-06-01"}
    model_call(server.url).but(headers=login).send()
    for _ in range(6):
        call(server.url, key=sessions[2]["token"], prompt="again")
    Request(server.api_url, "/v1/me/pause", {}, bearer(sessions[3]["token"]), "PUT").send()
    api("/v1/kill", {"target": f"sess:{sessions[1]['sessionId']}", "reason": "It rewrites the same file"})


def main(readme_picture, folder=None):
    with tempfile.TemporaryDirectory() as root, FakeProvider() as provider, chromium(root) as browser:
        brake = Brake(Path(root), provider)
        # A zone in which it is afternoon, so that the picture is alike whenever it is taken.
        brake.env["TZ"] = f"Etc/GMT{(datetime.now(UTC).hour - AFTERNOON + 12) % 24 - 12:+}"

        def api(path, body):
            return post(server.api_url, path, body, bearer(token)).json

        def every_view(state, address="/"):
            if not folder:
                return
            page.goto(server.api_url + address)
            for view, size in VIEWS.items():
                page.set_viewport_size(size)
                for scheme in ("light", "dark"):
                    page.emulate_media(color_scheme=scheme)
                    page.screenshot(path=f"{folder}/{state}-{view}-{scheme}.png", full_page=True)

        try:
            server, token = brake.start(), brake.json("init")["adminToken"]
            page = browser.new_page(extra_http_headers=bearer(token))
            every_view("empty")
            sessions, running = work_a_day(brake, server, provider, api)
            page.set_viewport_size(VIEWS["wide"])
            page.emulate_media(color_scheme="light")
            page.goto(server.api_url)
            charts = page.locator("#charts").bounding_box()
            top = {"x": 0, "y": 0, "width": 1280, "height": charts["y"] + charts["height"] + 14}
            page.screenshot(path=readme_picture, full_page=True, clip=top)
            every_view("busy")
            every_view("spend", "/dashboard/spend")
            every_view("receipt", f"/dashboard/run?id={sessions[1]['sessionId']}")
            make_trouble(server, provider, api, sessions)
            every_view("runs", "/dashboard/runs")
            every_view("paused-receipt", "/dashboard/run?id=last")
            api("/v1/kill", {"reason": "The bill is too high"})
            call(server.url)
            every_view("killed")
            api("/v1/unkill", {})
            every_view("history", "/dashboard/history")
            every_view("mistake", "/dashboard/runs?tag=branch")
            running.close()
        finally:
            brake.close()


if __name__ == "__main__":
    main(*sys.argv[1:])

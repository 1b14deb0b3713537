"""The preload that puts Node.js on Brake's proxy, against a proxy that only tunnels."""

import hashlib
import json
import subprocess

import pytest

from brake.session import node_preload
from tests.support.needs import require, require_offline

PROGRAM = """
const https = require("https"), tls = require("tls"), { createHash } = require("crypto");
const agent = new https.Agent({ keepAlive: true });
const get = (url, options) => new Promise((done, failed) => {
  const request = https.get(url, { agent, ...options }, async (reply) => done(`${await reply.toArray()}`));
  request.on("error", failed).on("timeout", () => request.destroy(new Error("timed out")));
});
const big = Buffer.alloc(3e6, "abcdefg");
const tries = {
  fetch: async () => (await fetch("https://example.com/")).text(),
  ownAgent: async () => (await get("https://example.com/")) + (await get("https://example.com/")),
  large: async () => {
    const reply = await fetch("https://example.com/echo", { method: "POST", body: big });
    return createHash("sha256").update(Buffer.from(await reply.arrayBuffer())).digest("hex");
  },
  positional: () => new Promise((done, failed) => {
    const socket = tls.connect(443, "example.com", () => done(socket.authorized) || socket.destroy());
    socket.on("error", failed);
  }),
  wrongName: () => get("https://example.com/", { servername: "other.example", agent: false }),
  timeout: () => get("https://example.com/silent", { timeout: 50, agent: new https.Agent(agent.options) }),
  refused: () => get("https://refused.example/"),
  exempt: () => get("https://wiki.office.example/"),
  otherPort: () => get("https://example.com:8443/"),
};
(async () => {
  const results = {};
  for (const name of process.argv.slice(1)) {
    results[name] = await tries[name]().catch((error) => (error.cause ?? error).syscall ?? error.message);
  }
  console.log(JSON.stringify(results));
})();
"""


def answer(exchange):
    if exchange.path != "/silent":
        exchange.reply(200, exchange.body or b"hello")


@pytest.fixture
def node(brake, internet):
    require_offline()
    internet.site("example.com", answer)

    def run(user, *tries):
        env = brake.env | node_preload.variables({}) | {"no_proxy": "localhost, .office.example"}
        env["https_proxy"] = f"http://{user}:made-up@{internet.proxy.address}"
        command = [require("node", "install Node.js"), "-e", PROGRAM, *tries]
        return json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, timeout=60).stdout)

    return run


def test_https_goes_through_the_proxy_and_is_still_verified(node, internet):
    expected = {
        "fetch": "hello",
        "ownAgent": "hellohello",  # The process ends, although the agent keeps this connection.
        "large": hashlib.sha256((b"abcdefg" * 500_000)[:3_000_000]).hexdigest(),
        "positional": True,
        "timeout": "timed out",
        "refused": "Brake did not connect to refused.example: HTTP/1.1 403 Forbidden",
        "exempt": "getaddrinfo",
        "otherPort": "getaddrinfo",
    }
    results = node("brake", *expected, "wrongName")
    assert "does not match certificate" in results.pop("wrongName")
    assert results == expected
    assert set(internet.asked_for) == {"example.com:443", "refused.example:443"}
    assert {seen.headers["Proxy-Authorization"] for seen in internet.proxy.requests} == {
        "Basic YnJha2U6bWFkZS11cA=="
    }


def test_a_proxy_that_is_not_brakes_is_left_alone(node, internet):
    assert node("someone", "fetch") == {"fetch": "getaddrinfo"}
    assert internet.asked_for == []


def test_the_users_options_are_kept_and_a_nested_session_adds_nothing():
    once = node_preload.variables({"NODE_OPTIONS": "--no-warnings"})
    assert once["NODE_OPTIONS"].endswith('node_preload.cjs" --no-warnings')
    assert node_preload.variables(once) == once

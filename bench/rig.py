"""Starts each relay on one core with a cleared environment, an empty home, a made-up key and no telemetry."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import psutil

from bench.bodies import MODEL
from tests.support.waiting import wait_until

ROOT = Path(__file__).parent.parent
PEERS = ROOT / ".tools/peers"
BRAKE = str(Path(sys.executable).parent / "brake")
LOAD_CORE, RELAY_CORE = sorted(os.sched_getaffinity(0))[:2]
KEY = "sk-ant-api03-made-up-for-the-benchmark"
HEADERS = {"Content-Type": "application/json", "anthropic-version": "2023-06-01", "x-api-key": KEY}
ROOMY = "1000000"

_NGINX = """daemon off; master_process off; pid {home}/pid; error_log {home}/errors;
events {{ worker_connections 4096; }}
http {{
    access_log off; client_body_temp_path {home}; proxy_temp_path {home}; client_body_buffer_size 1m;
    keepalive_requests 10000000;
    upstream provider {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 10000000; }}
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass http://provider; proxy_http_version 1.1; proxy_set_header Connection "";
            proxy_buffering off;
        }}
    }}
}}"""


@dataclass
class Relay:
    process: psutil.Process
    port: int
    env: dict
    headers: dict = field(default_factory=HEADERS.copy)
    api_port: int = 0

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def cpu_seconds(self):
        """From the scheduler's own nanosecond counts, over every thread."""
        stats = (
            path for each in self.family() for path in Path(f"/proc/{each.pid}/task").glob("*/schedstat")
        )
        return sum(int(path.read_text().split()[0]) for path in stats) / 1e9

    def memory_mb(self):
        return sum(each.memory_info().rss for each in self.family()) / 1e6

    def stop(self):
        family = self.family() if self.process.is_running() else []
        for each in family:
            each.kill()
        psutil.wait_procs(family, timeout=10)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def table(title, headings, rows):
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(str(cell) for cell in row)} |", flush=True)


@dataclass
class Rig:
    folder: Path
    stack: ExitStack
    seconds: int
    only: str | None
    against: str | None = None

    def relays(self):
        """Each relay's name and process."""
        starters = {"nginx": self.nginx, "bare": self.bare, "Brake": self.brake}
        for name, start in (starters | {"Portkey": self.portkey, "LiteLLM": self.litellm}).items():
            if not self.only or name.lower() in self.only.lower().split(","):
                yield name, start()
        if self.against:
            yield f"Brake at {self.against}", self.earlier_brake()

    def earlier_brake(self):
        """That commit's source, over today's dependencies."""
        archive = subprocess.run(
            ["git", "archive", self.against, "src"], cwd=ROOT, check=True, capture_output=True
        )
        subprocess.run(["tar", "-x"], input=archive.stdout, cwd=self.folder, check=True)
        return self.brake(self.brake_home("earlier", PYTHONPATH=str(self.folder / "src")))

    def environment(self, name):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        return {
            "HOME": str(home),
            "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }

    def start(self, command, port, env, core=RELAY_CORE):
        with open(Path(env["HOME"]) / "log", "ab") as log:
            pinned = ["taskset", "-c", str(core), *map(str, command)]
            child = subprocess.Popen(
                pinned, env=env, cwd=env["HOME"], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        relay = Relay(psutil.Process(child.pid), port, env)
        self.stack.callback(relay.stop)

        def listening():
            assert child.poll() is None, Path(log.name).read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(listening, f"{command[0]} to listen", timeout=180)
        return relay

    @cached_property
    def upstream(self):
        port = free_port()
        return self.start(
            [sys.executable, ROOT / "bench/upstream.py", port], port, self.environment("up"), LOAD_CORE
        )

    def bare(self):
        port = free_port()
        return self.start(
            [sys.executable, ROOT / "bench/bare.py", port, self.upstream.url], port, self.environment("bare")
        )

    def nginx(self):
        port, env = free_port(), self.environment("nginx")
        config = Path(env["HOME"]) / "nginx.conf"
        config.write_text(_NGINX.format(home=env["HOME"], port=port, upstream=self.upstream.port))
        return self.start(["nginx", "-c", config, "-e", "stderr"], port, env)

    def portkey(self):
        port = free_port()
        script = PEERS / "node_modules/@portkey-ai/gateway/build/start-server.js"
        env = self.environment("portkey") | {"NODE_ENV": "production"}
        relay = self.start(["node", script, f"--port={port}", "--headless"], port, env)
        relay.headers |= {
            "x-portkey-provider": "anthropic",
            "x-portkey-custom-host": f"{self.upstream.url}/v1",
        }
        return relay

    def litellm(self):
        port, env = free_port(), self.environment("litellm")
        env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
        env |= {
            "LITELLM_TELEMETRY": "False",
            "LITELLM_LOG": "ERROR",
            "LITELLM_MODE": "PRODUCTION",
            "DO_NOT_TRACK": "1",
        }
        route = {"model": f"anthropic/{MODEL}", "api_base": self.upstream.url, "api_key": KEY}
        config = Path(env["HOME"]) / "config.yaml"
        settings = {"model_list": [{"model_name": MODEL, "litellm_params": route}]}
        settings |= {"litellm_settings": {"telemetry": False}, "general_settings": {"master_key": KEY}}
        config.write_text(json.dumps(settings))
        return self.start(
            [PEERS / "venv/bin/litellm", "--config", config, "--host", "127.0.0.1", "--port", port], port, env
        )

    def brake_home(self, name="brake", upstream=None, **variables):
        """The environment of an installation with caps on all traffic, the provider and the agent."""
        env = self.environment(name) | {"ANTHROPIC_API_KEY": KEY, **variables}
        settings = Path(env["HOME"]) / ".config/brake/settings.json"
        settings.parent.mkdir(parents=True)
        providers = {name: {"baseUrl": upstream or self.upstream.url} for name in ("anthropic", "tavily")}
        settings.write_text(
            json.dumps({"providers": providers, "budget": {"dailyUsd": ROOMY, "hourlyUsd": ROOMY}})
        )
        run_brake(env, "cap", "set", "prov:anthropic", "--month", ROOMY)
        run_brake(env, "cap", "set", "agent:bench", "--day", ROOMY)
        return env

    def brake(self, env=None):
        """`brake start`, logging to a file, with a capped key for the load to use."""
        env, port, api_port = env or self.brake_home(), free_port(), free_port()
        relay = self.start([BRAKE, "start", "--port", port, "--api-port", api_port], port, env)
        relay.api_port = api_port
        relay.headers["x-api-key"] = new_key(env, ROOMY)
        return relay


def run_brake(env, *arguments):
    done = subprocess.run([BRAKE, *map(str, arguments), "--json"], env=env, check=True, capture_output=True)
    return json.loads(done.stdout)


def new_key(env, total):
    return run_brake(env, "keys", "create", "--name", "bench", "--agent", "bench", "--total", total)["token"]

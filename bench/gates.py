"""Starts the proxies that a client reaches by CONNECT: a session's gate, mitmdump and tinyproxy."""

import base64
import json
import socket
import ssl
import sys
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bench.rig import BRAKE, LOAD_CORE, PEERS, ROOMY, ROOT, Relay, free_port
from tests.support.certificates import Authority
from tests.support.waiting import wait_until

HOST = "api.anthropic.com"

_COMMAND = """import json, os, signal, socket, sys
with open("variables.json", "w") as file:
    json.dump(dict(os.environ), file)
ready = socket.create_server(("127.0.0.1", int(sys.argv[1])))
signal.pause()"""


@dataclass
class Gate:
    relay: Relay
    url: str
    roots: Path
    """What its clients trust."""

    def connect(self, target=f"{HOST}:443"):
        """A blocking socket, just after the go-ahead."""
        proxy = urlsplit(self.url)
        head = f"CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n"
        if proxy.password:
            login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
            head += f"Proxy-Authorization: Basic {login}\r\n"
        connection, reply = socket.create_connection((proxy.hostname, proxy.port), timeout=60), b""
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(f"{head}\r\n".encode())
        while not reply.endswith(b"\r\n\r\n"):
            reply += (byte := connection.recv(1))
            assert byte, reply
        assert reply.split()[1] == b"200", reply
        return connection

    def trust(self):
        return ssl.create_default_context(cafile=self.roots)

    def request(self, body):
        headers = self.relay.headers | {"Host": HOST, "Content-Length": len(body)}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"POST /v1/messages HTTP/1.1\r\n{lines}\r\n".encode() + body


class Gates:
    """Each reaches the provider by its real name, through the stand-in as its outer proxy."""

    def __init__(self, rig):
        self._rig = rig
        self._authority = Authority(rig.folder)
        port, download_port = free_port(), free_port()
        self.download = f"127.0.0.1:{download_port}"
        certificate = self._authority.server_file(HOST)
        command = [sys.executable, "-m", "bench.stand_in", port, download_port, certificate]
        relay = rig.start(command, port, rig.environment("stand-in") | {"PYTHONPATH": str(ROOT)}, LOAD_CORE)
        self.direct = Gate(relay, relay.url, self._authority.path)

    def brake(self):
        """`brake session`, with its own CA, under the benchmark's usual caps and a budget."""
        env, port = self._rig.brake_home("session"), free_port()
        settings = Path(env["HOME"]) / ".config/brake/settings.json"
        settings.write_text(json.dumps(json.loads(settings.read_text()) | {"providers": {}}))
        env |= {"HTTPS_PROXY": self.direct.url, "SSL_CERT_FILE": str(self._authority.path)}
        session = [BRAKE, "session", "--agent", "bench", "--budget", ROOMY, "--per-minute", "none"]
        relay = self._rig.start([*session, "--", sys.executable, "-c", _COMMAND, port], port, env)
        inside = json.loads((Path(env["HOME"]) / "variables.json").read_text())
        relay.headers["x-api-key"] = inside["BRAKE_KEY"]
        return Gate(relay, inside["HTTPS_PROXY"], Path(inside["SSL_CERT_FILE"]))

    def mitmdump(self):
        port, env = free_port(), self._rig.environment("mitmdump")
        command = [PEERS / "mitmproxy/bin/mitmdump", "--quiet", "--listen-host", "127.0.0.1", "-p", port]
        command += ["--mode", f"upstream:{self.direct.url}"]
        command += ["--set", f"ssl_verify_upstream_trusted_ca={self._authority.path}"]
        relay, roots = (
            self._rig.start(command, port, env),
            Path(env["HOME"]) / ".mitmproxy/mitmproxy-ca-cert.pem",
        )
        wait_until(roots.exists, "mitmdump's CA")
        return Gate(relay, relay.url, roots)

    def tinyproxy(self):
        port, env = free_port(), self._rig.environment("tinyproxy")
        config = Path(env["HOME"]) / "tinyproxy.conf"
        outer = f'Upstream http 127.0.0.1:{self.direct.relay.port} "{HOST}"'
        config.write_text(f"Listen 127.0.0.1\nPort {port}\nTimeout 600\nLogLevel Critical\n{outer}\n")
        relay = self._rig.start(["tinyproxy", "-d", "-c", config], port, env)
        return Gate(relay, relay.url, self._authority.path)

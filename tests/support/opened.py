"""A live session whose proxy the test itself calls, as the session's command would."""

import base64
import http.client
import json
import ssl
import subprocess
import sys
from dataclasses import dataclass
from urllib.parse import urlsplit

from .client import Request
from .waiting import PATIENCE_SECONDS

_WAITS = "import json, os, sys; print(json.dumps(dict(os.environ)), flush=True); sys.stdin.read()"


class LiveSession:
    def __init__(self, brake, *options, env=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = ("session", *options, "--", sys.executable, "-c", _WAITS)
        self.process = brake.popen(*command, env=env, **pipes)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        self.env = json.loads(line)
        self.key = self.env["BRAKE_KEY"]

    def trust(self):
        context = ssl.create_default_context(cafile=self.env["SSL_CERT_FILE"])
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    def connection(self, host, context=None):
        proxy = urlsplit(self.env["HTTPS_PROXY"])
        credential = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
        connection = http.client.HTTPSConnection(
            proxy.hostname, proxy.port, context=context or self.trust(), timeout=PATIENCE_SECONDS * 2
        )
        connection.set_tunnel(host, 443, {"Proxy-Authorization": f"Basic {credential}"})
        return connection

    def tunnel(self, host):
        """A socket to the host, on which no TLS has begun."""
        connection = self.connection(host)
        http.client.HTTPConnection.connect(connection)
        return connection.sock

    def request(self, url, body=None, headers=None, method=None):
        host, slash, path = url.partition("/")
        headers = ({"Content-Type": "application/json"} if body else {}) | (headers or {})
        return _Tunnelled(host, slash + path, body, headers, method or ("POST" if body else "GET"), self)

    def end(self):
        """Returns all that Brake said on stderr."""
        return self.process.communicate("", PATIENCE_SECONDS * 2)[1]


@dataclass(frozen=True)
class _Tunnelled(Request):
    session: LiveSession | None = None

    def begin(self):
        connection = self.session.connection(self.url)
        connection.request(self.method, self.path, self.data, self.headers)
        return connection

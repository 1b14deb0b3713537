"""A web server that alerts are sent to."""

import hmac
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import serving
from .waiting import PATIENCE_SECONDS, wait_until

TOKEN = "made-up-token-in-the-url"


@dataclass
class Post:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def is_signed_with(self, secret):
        signed = f"{self.headers['X-Brake-Timestamp']}.".encode() + self.body
        return (
            self.headers["X-Brake-Signature"]
            == "sha256=" + hmac.new(secret.encode(), signed, "sha256").hexdigest()
        )

    def action(self, label):
        (found,) = (action for action in self.json["actions"] if action["label"] == label)
        return found


class Receiver:
    def __init__(self):
        self.posts = []
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.posts.append(Post(self.path, self.headers, body))
                receiver.answering.wait(PATIENCE_SECONDS * 2)
                self.send_response(receiver.status)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Length", "2")
                self.end_headers()
                self.wfile.write(b"ok")

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # A sender may leave before its answer.
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.address}/hook/{TOKEN}"

    def __enter__(self):
        serving.start(self._server)
        return self

    def __exit__(self, *_):
        self.answering.set()
        serving.stop(self._server)

    def alerts(self, kind):
        return [post for post in self.posts if post.json["type"] == kind]

    def wait_for(self, kind, count=1):
        """The `count`th alert of a type."""
        wait_until(lambda: len(self.alerts(kind)) >= count, f"{count} of the alert {kind}")
        return self.alerts(kind)[count - 1]

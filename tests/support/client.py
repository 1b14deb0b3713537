"""A plain HTTP caller that never retries, and a small call in every API shape."""

import http.client
import json
import socket
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from urllib.parse import urlsplit

from .fake_provider import TEST_MODEL, Reply, Usage
from .waiting import PATIENCE_SECONDS

OWN_KEY = "sk-made-up-key-of-the-caller"

# The standard call asks for 1,000 tokens of the test model, and is billed 10 in and 1,000 out.
STANDARD = Reply(usage=Usage(input=10, output=1000))
STANDARD_MICROS = 15_030


def standard(**changes):
    return replace(STANDARD, **changes)


class Response:
    def __init__(self, connection):
        self._connection = connection
        self._socket = connection.sock
        self._raw = connection.getresponse()
        self.status = self._raw.status
        self.headers = self._raw.headers
        self._seen = b""

    def read_some(self):
        piece = self._raw.read1()
        self._seen += piece
        return piece

    def read_until(self, marker):
        while marker.encode() not in self._seen:
            assert self.read_some(), f"the reply ended before {marker!r}: {self._seen!r}"

    @cached_property
    def content(self):
        """The whole body, or as much of it as came before the connection broke."""
        self.broken = False
        try:
            while self.read_some():
                pass
        except (http.client.IncompleteRead, ConnectionError):
            self.broken = True
        self._raw.close()
        self._connection.close()
        return self._seen

    @property
    def text(self):
        return self.content.decode()

    @property
    def json(self):
        return json.loads(self.content)

    @property
    def outcome(self):
        """The status, and Brake's `type` for a refusal."""
        return (self.status, None if self.status == 200 else self.json.get("type"))

    def hang_up(self):
        self._socket.shutdown(socket.SHUT_RDWR)
        self._raw.close()
        self._connection.close()

    def __repr__(self):
        return f"<{self.status} {self._seen[:600]!r}>"


OK = (200, None)


@dataclass(frozen=True)
class Request:
    url: str
    path: str
    body: dict | bytes | None = None
    headers: dict = field(default_factory=dict)
    method: str = "POST"

    def but(self, **changes):
        return replace(self, **changes)

    def with_headers(self, headers):
        return self.but(headers=self.headers | headers)

    @property
    def data(self):
        return json.dumps(self.body).encode() if isinstance(self.body, dict) else self.body

    def begin(self):
        """Sends the request, and returns the connection without waiting for a reply."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=PATIENCE_SECONDS * 2)
        connection.request(self.method, self.path, self.data, self.headers)
        return connection

    def open(self):
        """Waits for the reply's headers only."""
        return Response(self.begin())

    def send(self):
        return finish(self.begin())


def finish(connection):
    response = Response(connection)
    response.content  # noqa: B018
    return response


def get(url, path, headers=None):
    return Request(url, path, None, headers or {}, "GET").send()


def post(url, path, body=None, headers=None):
    return Request(url, path, body, headers or {}).send()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def in_parallel(work, items):
    items = list(items)
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(work, items))


PATHS = {
    "messages": "/anthropic/v1/messages",
    "chat": "/openai/v1/chat/completions",
    "responses": "/openai/v1/responses",
    "gemini": "/gemini/v1beta/models/{model}:{action}",
    "openrouter": "/openrouter/api/v1/chat/completions",
    "deepseek": "/deepseek/chat/completions",
    "local": "/local/v1/chat/completions",
    "embeddings": "/openai/v1/embeddings",
}
MAIN_SHAPES = ("messages", "chat", "responses", "gemini")
SHAPES = (*MAIN_SHAPES, "openrouter", "deepseek", "local")


def model_call(url, shape="messages", *, key=OWN_KEY, prompt=None, limit=1000, stream=False, **fields):
    """The standard call, with a prompt of its own. `fields` are added to the body."""
    prompt = prompt or uuid.uuid4().hex[:12]
    model = fields.pop("model", TEST_MODEL)
    path = PATHS[shape].format(
        model=model, action="streamGenerateContent?alt=sse" if stream else "generateContent"
    )
    headers = bearer(key)
    body = {"model": model, "stream": stream or None}
    if shape == "gemini":
        headers = {"x-goog-api-key": key}
        body = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
        body["generationConfig"] = limit and {"maxOutputTokens": limit}
    elif shape == "embeddings":
        body["input"] = prompt
    elif shape == "responses":
        body |= {"input": prompt, "max_output_tokens": limit}
    else:
        limit_name = "max_completion_tokens" if shape == "chat" else "max_tokens"
        body |= {"messages": [{"role": "user", "content": prompt}], limit_name: limit}
    if shape == "messages":
        headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    body = {name: value for name, value in (body | fields).items() if value is not None}
    return Request(url, path, body, headers | {"Content-Type": "application/json"})


def call(url, shape="messages", *, headers=None, **options):
    return model_call(url, shape, **options).with_headers(headers or {}).send()

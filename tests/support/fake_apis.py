"""Fakes of the paid APIs on one port, with a bill of their own that shares no code or data with Brake."""

import json
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import ceil
from urllib.parse import parse_qsl, urlencode, urlsplit

from . import serving

# Made-up keys that stand for the user's real ones.
API_KEYS = {
    "GOOGLE_MAPS_KEY": "AIza-made-up-real-maps-key",
    "TAVILY_API_KEY": "tvly-made-up-real-key",
    "EXA_API_KEY": "exa-made-up-real-key",
    "BRAVE_API_KEY": "BSA-made-up-real-key",
    "SERPAPI_API_KEY": "serp-made-up-real-key",
}
ACME_KEY = "acme+made-up-real-key="
PROVIDERS = ("google-maps", "tavily", "exa", "brave", "serpapi")

# Micro-dollars for a Text Search and for Details that names the field.
_PLACE_FIELDS = {
    **dict.fromkeys(("id", "name"), (0, 0)),
    **dict.fromkeys(("formattedAddress", "location", "types"), (32_000, 5_000)),
    "displayName": (32_000, 17_000),
    "rating": (35_000, 20_000),
    **dict.fromkeys(("reviews", "*"), (40_000, 25_000)),
}
_PLACE = {"id": "ChIJ-pizza", "displayName": {"text": "Пицария"}}


@dataclass
class Seen:
    provider: str
    method: str
    path: str
    query: dict
    headers: Message
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw or b"{}")

    @property
    def key(self):
        headers, query = self.headers, self.query
        bearer = headers.get("Authorization", "").removeprefix("Bearer ")
        return {
            "google-maps": query.get("key") or headers["X-Goog-Api-Key"],
            "tavily": bearer,
            "exa": headers["x-api-key"],
            "brave": headers["X-Subscription-Token"],
            "serpapi": query.get("api_key"),
            "acme": headers["X-Acme-Token"] or query.get("token") or bearer,
        }[self.provider] or (self.provider == "tavily" and self.body.get("api_key"))

    @property
    def text(self):
        """Everything that came over the wire."""
        return f"{self.path} {self.query} {self.headers} {self.raw!r}"


@dataclass
class Answer:
    body: object
    micros: int = 0
    status: int = 200
    headers: dict = field(default_factory=dict)
    broken: bool = False
    """The connection closes before the body ends."""


class FakeApis:
    """`script` is None, an Answer, or a function from a Seen to one, in place of the provider's own."""

    def __init__(self):
        self._lock = threading.Lock()
        self.reset()

    def reset(self):
        self.script = None
        self.requests = []
        self.bill_micros = 0

    @property
    def settings(self):
        return {name: {"baseUrl": f"{self.url}/{name}"} for name in PROVIDERS}

    def serve(self, brake):
        """Points an installation at these fakes."""
        brake.configure(providers=brake.settings["providers"] | self.settings)
        return brake

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.answer = self._answer
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        serving.start(self._server)
        return self

    def __exit__(self, *exception):
        serving.stop(self._server)

    def _answer(self, seen):
        self.requests.append(seen)
        if not seen.key or "sb_live_" in seen.text:
            return Answer({"error": "no valid key"}, status=401)
        script = self.script or _OWN[seen.provider]
        answer = script(seen) if callable(script) else script
        with self._lock:
            self.bill_micros += answer.micros
        return answer


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        _, provider, path = url.path.split("/", 2)
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        answer = self.server.answer(Seen(provider, self.command, f"/{path}", query, self.headers, raw))
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body) + answer.broken}
        for name, value in (usual | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *args):
        pass


def _google(seen):
    if seen.path == "/maps/api/geocode/json":
        found = {"formatted_address": "bul. Vitosha 1, Sofia", "place_id": "ChIJ-vitosha"}
        return Answer({"status": "OK", "results": [found]}, 5_000)
    if seen.path.endswith("/media"):
        return Answer(b"", 7_000, 302, {"Location": "https://photos.example/1"})
    if seen.path.endswith(":autocomplete"):
        return Answer({"suggestions": []}, 2_830)
    mask = seen.headers["X-Goog-FieldMask"] or seen.query.get("fields") or seen.query.get("$fields")
    if not mask:
        return Answer({"error": {"code": 400, "message": "FieldMask is a required parameter."}}, status=400)
    return _places(seen, mask) if seen.path.startswith("/v1/places") else _routes(seen)


def _places(seen, mask):
    prices = [_PLACE_FIELDS[name.removeprefix("places.")] for name in mask.split(",")]
    search, details = (max(column) for column in zip(*prices, strict=True))
    if seen.method == "GET":
        return Answer(_PLACE, details)
    return Answer({"places": [_PLACE]}, max(search, 32_000) if "Nearby" in seen.path else search)


def _routes(seen):
    body, price = seen.body, 5_000
    if body.get("routingPreference") in ("TRAFFIC_AWARE", 2):
        price = 10_000
    if body.get("travelMode") in ("TWO_WHEELER", 4):
        price = 15_000
    leg = {"distanceMeters": 1200, "duration": "240s"}
    if seen.path.endswith("computeRoutes"):
        return Answer({"routes": [leg]}, price)
    elements = [leg for _ in body["origins"] for _ in body["destinations"]]
    return Answer(elements, price * len(elements))


def _tavily(seen):
    body = seen.body
    if seen.path == "/search":
        credits = 2 if body.get("search_depth") == "advanced" else 1
        reply = {"query": body["query"], "results": [{"title": "Lua in Valkey", "url": "https://a.example"}]}
    else:
        urls = body["urls"] if seen.path == "/extract" else [f"{body['url']}/{page}" for page in range(7)]
        good = [url for url in urls if "broken" not in url]
        extracted, mapped = ceil(len(good) / 5), ceil(len(good) / 10)
        credits = {"/extract": extracted, "/map": mapped, "/crawl": extracted + mapped}[seen.path]
        reply = {"results": good if seen.path == "/map" else [{"url": url} for url in good]}
    if body.get("include_usage"):
        reply["usage"] = {"credits": credits}
    return Answer(reply, credits * 8_000)


def _exa(seen):
    body = seen.body
    if seen.path == "/answer":
        micros, reply = 5_000, {"answer": "Yes", "citations": []}
    elif seen.path == "/contents":
        micros, reply = 1_000 * len(body["urls"]), {"results": [], "statuses": []}
    else:
        found = min(body.get("numResults", 10), 12)
        micros = {"auto": 7_000, "deep": 12_000}[body.get("type", "auto")] + 1_000 * max(0, found - 10)
        reply = {"results": [{"id": str(n), "url": f"https://a.example/{n}"} for n in range(found)]}
    return Answer(reply | {"costDollars": {"total": micros * 1e-6}}, micros)


def _brave(seen):
    reply = {"type": "search", "web": {"results": [{"title": seen.query["q"]}]}}
    return Answer(reply, 500 if "suggest" in seen.path else 5_000)


def _serpapi(seen):
    if seen.path.startswith("/account"):
        return Answer({"api_key": seen.key, "plan_name": "Starter"})
    start = int(seen.query.get("start", 0))
    reply = {"organic_results": [{"position": start + 1, "link": "https://serpapi.com/pricing"}]}
    if start < 20:
        following = urlencode({"engine": "google", "q": seen.query["q"], "start": start + 10})
        reply["serpapi_pagination"] = {"next": f"https://serpapi.com/search.json?{following}"}
    return Answer(reply, 25_000)


def _acme(seen):
    """An API that Brake doesn't know: $0.002 for an item, and $0.0001 for each character translated."""
    if seen.path.startswith("/v1/items"):
        return Answer({"item": seen.path}, 2_000)
    characters = len(seen.body["text"])
    return Answer({"usage": [{"characters": characters}]}, 100 * characters, headers={"X-Units": characters})


_OWN = {
    "google-maps": _google,
    "tavily": _tavily,
    "exa": _exa,
    "brave": _brave,
    "serpapi": _serpapi,
    "acme": _acme,
}

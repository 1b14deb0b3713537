"""Why a client could not use an opened host, for the session's summary."""

from typing import Literal

from brake.intercept.tally import Trouble

Kind = Literal[
    "certificate",
    "silence",
    "not_tls",
    "other_name",
    "http2",
    "websocket",
    "unknown_host",
    "old_server",
    "server_down",
]

_MOST_NOTED = 50
_MOST_PATHS = 5

_UNMETERED = "To let it through uncapped, run with --unmetered {host}"
_TRUST = f"Have it trust the certificates in $SSL_CERT_FILE. {_UNMETERED}"
_WORDS: dict[Kind, tuple[str, str]] = {
    "certificate": ("a client rejected the session's certificate", _TRUST),
    "silence": (
        "a client hung up without a request, so it may have rejected the session's certificate",
        _TRUST,
    ),
    "not_tls": ("a client did not speak TLS 1.2 or later", "Have it call https://{host}"),
    "unknown_host": ("Brake does not know this host or port of the provider", _UNMETERED),
    "other_name": (
        "a client connected to this host and then named another",
        "Have it connect to the host that it calls",
    ),
    "http2": ("a client insisted on HTTP/2, which Brake cannot meter", f"Have it use HTTP/1.1. {_UNMETERED}"),
    "websocket": (
        "a client asked for a WebSocket, which Brake cannot meter",
        f"Have it use plain HTTP requests. {_UNMETERED}",
    ),
    "old_server": (
        "the session's server is too old to meter a call that was sent straight to a provider",
        f"Upgrade the server, or have the client use the session's base URL. {_UNMETERED}",
    ),
    "server_down": (
        "the session's server did not answer, so a call was refused",
        "Check that it is running at $BRAKE_URL",
    ),
}


class Failure(Exception):
    """A request that cannot be served. Its client is told what the summary will say."""

    def __init__(self, kind: Kind, status: int, detail: str = "") -> None:
        self.kind, self.status, self.detail = kind, status, detail

    def message(self, host: str) -> str:
        cause, advice = _WORDS[self.kind]
        return " ".join(filter(None, [f"brake: {cause}.", self.detail, advice.format(host=host)]))


class Troubles:
    def __init__(self) -> None:
        self._noted: dict[tuple[str, Kind, int], None] = {}
        self._served: set[str] = set()

    def note(self, host: str, kind: Kind, path: str = "") -> None:
        # Clients that work also open spare connections, and close them unused.
        is_spare = kind == "silence" and host in self._served
        has_room = sum(noted[:2] == (host, kind) for noted in self._noted) < _MOST_PATHS
        if len(self._noted) < _MOST_NOTED and has_room and not is_spare:
            self._noted[host, kind, hash(path)] = None

    def note_request(self, host: str, path: str) -> None:
        """A plain request to a WebSocket's path shows that its client has fallen back, as Codex does."""
        self._served.add(host)
        if self._noted:
            self._noted.pop((host, "silence", hash("")), None)
            self._noted.pop((host, "websocket", hash(path)), None)

    def listed(self) -> list[Trouble]:
        kinds = dict.fromkeys((host, kind) for host, kind, _ in self._noted)
        return [
            Trouble(host, _WORDS[kind][0], _WORDS[kind][1].format(host=host))
            for host, kind in kinds
            if kind != "silence" or (host, "certificate") not in kinds
        ]

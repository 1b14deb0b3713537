"""A scripted HTTP server on loopback, with or without TLS, which can misbehave as gateways do."""

import http.client
import socket
import struct
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from . import serving

_FRAMING = ("connection", "content-length", "transfer-encoding")


class Exchange(BaseHTTPRequestHandler):
    """One connection, and the request on it that is being answered."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self._read_body()
        self.server.requests.append(Seen(self))
        self.server.script(self)

    do_GET = do_HEAD = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_CONNECT = do_POST

    def _read_body(self):
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline().strip() or b"0", 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, status=200, body=b"{}", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close_connection = True

    def forward(self, base_url, headers=None):
        """Passes the request on to a plain server, such as a fake provider, and streams its reply back."""
        target, asked = urlsplit(base_url), urlsplit(self.path)
        path = target.path + asked.path + (f"?{asked.query}" if asked.query else "")
        with closing(http.client.HTTPConnection(target.netloc)) as connection:
            sent = {name: text for name, text in self.headers.items() if name.lower() != "transfer-encoding"}
            connection.request(self.command, path, self.body or None, sent)
            answer = connection.getresponse()
            self.send_response_only(answer.status)
            kept = {name: value for name, value in answer.getheaders() if name.lower() not in _FRAMING}
            for name, value in (kept | {"Transfer-Encoding": "chunked"} | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            while piece := answer.read1():
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            if self.command != "HEAD":
                self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *ignored):
        pass


class Seen:
    def __init__(self, exchange):
        self.method, self.path = exchange.command, exchange.path
        self.headers, self.body = exchange.headers, exchange.body
        self.client_port = exchange.client_address[1]


class Origin(ThreadingHTTPServer):
    """`script` is called with each `Exchange`. Give `tls` from `Authority.server_context`.

    For a real host name, put it behind a `CompanyProxy`.
    """

    request_queue_size = 128

    def __init__(self, script=Exchange.reply, tls=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.script = script
        self.tls = tls
        self.requests = []
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self._open = set()

    def __enter__(self):
        serving.start(self)
        return self

    def __exit__(self, *exception):
        serving.stop(self)
        self.close_connections()

    def close_connections(self):
        for connection in list(self._open):
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def process_request_thread(self, connection, address):
        with suppress(OSError), connection:
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_side=True)
            self._open.add(connection)
            with connection:
                self.finish_request(connection, address)
        self._open.discard(connection)

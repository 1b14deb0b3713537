"""A company's proxy on loopback. It resolves no names, and reaches only the stand-ins that it is given."""

import select
import socket
from base64 import b64encode
from urllib.parse import quote, urlsplit

from .origin import Origin

USER = "made-up-user"


class CompanyProxy(Origin):
    """`hosts` maps a host name to the `Origin` that answers for it. Set `script` to make it misbehave."""

    def __init__(self, hosts, password=None, tls=None):
        super().__init__(self.serve, tls)
        self.hosts = hosts
        self.password = password
        self.address = f"127.0.0.1:{self.port}"
        if password:
            self.url = self.url.replace("//", f"//{USER}:{quote(password, safe='')}@")

    def serve(self, exchange):
        tunnel = exchange.command == "CONNECT"
        origin = self.hosts.get(urlsplit(f"//{exchange.path}" if tunnel else exchange.path).hostname)
        login = f"Basic {b64encode(f'{USER}:{self.password}'.encode()).decode()}"
        if self.password and exchange.headers["Proxy-Authorization"] != login:
            exchange.reply(407, b"", {"Proxy-Authenticate": 'Basic realm="company"'})
        elif origin is None:
            exchange.reply(403, b"")
        elif tunnel:
            _tunnel(exchange, origin.port)
        else:
            del exchange.headers["Proxy-Authorization"]
            exchange.forward(origin.url)


def _tunnel(exchange, port):
    exchange.close_connection = True
    with socket.create_connection(("127.0.0.1", port)) as server:
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        exchange.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        other = {server: exchange.connection, exchange.connection: server}
        while True:
            source = select.select(list(other), [], [])[0][0]
            if not (data := source.recv(1 << 16)):
                return
            other[source].sendall(data)

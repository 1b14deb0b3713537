"""A stand-in for the internet. It answers for the real host names, under a CA of its own, and keeps the bill.

It is a company's proxy, so nothing needs DNS: a process is on it once it has `internet.env`.

    with Internet(tmp_path, provider) as internet:
        internet.serve(brake)  # Brake now calls api.openai.com, and has `env`.
        internet.site("example.com", lambda exchange: exchange.reply(200, b"hello"))
        ...
        assert summary(result.stderr)["spentMicros"] == internet.bill_micros
"""

import re
import threading
from contextlib import ExitStack
from fnmatch import fnmatch

from .certificates import Authority
from .company_proxy import CompanyProxy
from .fake_apis import FakeApis
from .fake_bedrock import FakeBedrock
from .fake_clouds import FakeAzure, FakeVertex
from .fake_provider import TEST_MODEL, TEST_PRICE
from .origin import Exchange, Origin
from .sessions import proxy_variables

MODEL_HOSTS = {
    "api.anthropic.com": "anthropic",
    "api.openai.com": "openai",
    "generativelanguage.googleapis.com": "gemini",
    "openrouter.ai": "openrouter",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral",
}
API_HOSTS = {
    "maps.googleapis.com": "google-maps",
    "places.googleapis.com": "google-maps",
    "routes.googleapis.com": "google-maps",
    "api.tavily.com": "tavily",
    "api.exa.ai": "exa",
    "api.search.brave.com": "brave",
    "serpapi.com": "serpapi",
}
CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
CODEX_PATH = "/backend-api/codex"


class Internet:
    """`provider`, `apis`, `bedrock`, `vertex` and `azure` are the fakes behind the paid hosts.

    A host that is neither one of theirs nor a `site` is refused with 403.
    """

    def __init__(self, folder, provider, password=None):
        self.authority = Authority(folder)
        self.provider = provider
        self._password = password
        self._sites = {}
        self._routes = []
        self._origins = {}
        self._lock = threading.Lock()

    def __enter__(self):
        self._stack = ExitStack()
        self.apis, self.bedrock, self.vertex, self.azure = (
            self._stack.enter_context(fake()) for fake in (FakeApis, FakeBedrock, FakeVertex, FakeAzure)
        )
        # The proxy needs only `get` of its hosts, so each host's server starts when it is first asked for.
        self.proxy = self._stack.enter_context(CompanyProxy(self, self._password))
        fakes = {host: self.provider.base_url(name) for host, name in MODEL_HOSTS.items()}
        fakes |= {host: f"{self.apis.url}/{name}" for host, name in API_HOSTS.items()}
        fakes |= dict.fromkeys(("bedrock*.amazonaws.com", "bedrock-mantle.*.api.aws"), self.bedrock.url)
        fakes |= {"*aiplatform.googleapis.com": self.vertex.endpoint, "*.azure.com": self.azure.endpoint}
        for host, url in fakes.items():
            self.site(host, lambda exchange, url=url: exchange.forward(url))
        self.site("chatgpt.com", self._chatgpt)
        return self

    def __exit__(self, *exception):
        self._stack.close()

    @property
    def env(self):
        """The variables of a user who is behind this proxy and trusts its CA."""
        return proxy_variables(self.proxy.url) | dict.fromkeys(CA_VARIABLES, str(self.authority.path))

    def serve(self, brake):
        """Puts an installation on this internet: no provider is moved, and every process has `env`."""
        prices = {f"{name}/{TEST_MODEL}": TEST_PRICE for name in MODEL_HOSTS.values()}
        brake.configure(providers={}, prices=prices)
        brake.env |= self.env
        return brake

    def site(self, host, script=Exchange.reply):
        """Answers HTTPS for a host, or a pattern of hosts, with a function of the `Exchange`."""
        self._sites = {host: script} | {name: each for name, each in self._sites.items() if name != host}

    def route(self, host, path, script=Exchange.reply):
        """Answers the paths that start with a regular expression, such as a sign-in, before the fake."""
        self._routes.insert(0, (host, re.compile(path), script))
        if self._script(host) is None:
            self.site(host, _not_found)

    def requests(self, host):
        """What reached a host, as `Seen`."""
        return self._origins[host].requests if host in self._origins else []

    @property
    def asked_for(self):
        """The target of each request to the proxy, such as "example.com:443", refused or not."""
        return [seen.path for seen in self.proxy.requests]

    @property
    def bill_micros(self):
        fakes = (self.provider, self.apis, self.bedrock, self.vertex, self.azure)
        return sum(fake.bill_micros for fake in fakes)

    def get(self, host):
        """The `Origin` that answers for a host, or None."""
        with self._lock:
            if host not in self._origins and self._script(host or ""):
                origin = Origin(lambda each: self._answer(host, each), self.authority.server_context(host))
                self._origins[host] = self._stack.enter_context(origin)
            return self._origins.get(host)

    def _script(self, host):
        return next((script for pattern, script in self._sites.items() if fnmatch(host, pattern)), None)

    def _answer(self, host, exchange):
        routes = (script for name, path, script in self._routes if name == host and path.match(exchange.path))
        next(routes, self._script(host))(exchange)

    def _chatgpt(self, exchange):
        if not exchange.path.startswith(CODEX_PATH):
            return _not_found(exchange)
        exchange.path = exchange.path.removeprefix(CODEX_PATH)
        return exchange.forward(self.provider.base_url("chatgpt"))


def _not_found(exchange):
    exchange.reply(404)

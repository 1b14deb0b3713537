"""One server, with no caps of its own, serves every test here that only needs a key."""

import json
import uuid

import pytest

from tests.support.accounts import Account
from tests.support.client import Request, bearer
from tests.support.fake_apis import ACME_KEY, API_KEYS, FakeApis
from tests.support.fake_provider import FakeProvider
from tests.support.harness import Brake


class Caller(Account):
    @property
    def env(self):
        return {"BRAKE_KEY": self.token, "BRAKE_URL": self.server.url}

    def http(self, method, path, body=None, headers=None, keyed=True):
        key = {"X-Brake-Key": self.token} if keyed else {}
        return Request(self.server.url, path, body, key | (headers or {}), method).send()

    def run(self, *args, env=None, **options):
        """A capped command's result, with its one line of JSON as `printed`."""
        result = self.brake.run(*args, env=self.env | (env or {}), **options)
        result.printed = json.loads(result.stdout) if result.stdout else None
        return result


class Site:
    def __init__(self, brake, apis):
        self.brake, self.apis = brake, apis
        self.server = brake.start(env=API_KEYS)
        self._token = brake.json("init")["adminToken"]

    def admin(self, method, path, body=None):
        return Request(self.server.api_url, path, body, bearer(self._token), method).send()

    def must(self, method, path, body=None):
        response = self.admin(method, path, body)
        assert response.status < 300, response
        return response.json

    def caller(self, cap_micros=100_000_000):
        agent = f"agent-{uuid.uuid4().hex[:8]}"
        key = self.must("POST", "/v1/keys", {"name": agent, "agentId": agent})
        self.must("PUT", f"/v1/caps/key:{key['id']}", {"total": {"hard": cap_micros}})
        return Caller(self.brake, self.server, key["id"], key["token"], agent)

    def definition(self, **changes):
        return {
            "id": f"acme-{uuid.uuid4().hex[:8]}",
            "origin": f"{self.apis.url}/acme",
            "auth": {"type": "header", "name": "X-Acme-Token"},
            "routes": [
                {"method": "GET", "path": "/v1/items/*", "pricing": {"model": "perRequest", "usd": 0.002}}
            ],
        } | changes

    def define(self, **changes):
        """Adds a custom API with its key, and returns where it is served."""
        api = self.must("POST", "/v1/custom-apis", self.definition(**changes))
        self.must("POST", "/v1/providers/credentials", {"provider": api["id"], "secret": ACME_KEY})
        return api["proxyPath"]


@pytest.fixture(scope="session")
def fake_apis():
    with FakeApis() as fake:
        yield fake


@pytest.fixture
def apis(fake_apis):
    fake_apis.reset()
    return fake_apis


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory, fake_apis):
    with FakeProvider() as provider:
        brake = fake_apis.serve(Brake(tmp_path_factory.mktemp("apis"), provider))
        try:
            yield Site(brake, fake_apis)
        finally:
            brake.close()


@pytest.fixture
def site(shared_site, apis):
    return shared_site


@pytest.fixture
def caller(site):
    """A key that is far from its cap."""
    return site.caller()

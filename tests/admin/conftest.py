import pytest

from tests.support.client import STANDARD, Request, bearer


class AdminApi:
    def __init__(self, brake, server):
        self.server = server
        self.token = brake.json("init")["adminToken"]

    def send(self, method, path, body=None, secret=None):
        """With the admin token, unless `secret` is given; "" sends none."""
        secret = self.token if secret is None else secret
        return Request(self.server.api_url, path, body, bearer(secret) if secret else {}, method).send()

    def make(self, path, body, secret=None):
        response = self.send("POST", path, body, secret)
        assert response.status == 201, response
        return response.json

    def key(self, **fields):
        return self.make("/v1/keys", {"name": "test", **fields})


@pytest.fixture
def api(brake, provider):
    provider.script = STANDARD
    return AdminApi(brake, brake.start())

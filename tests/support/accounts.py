"""Virtual keys on a running server. Tests that share a server keep apart by each having its own key."""

import uuid
from dataclasses import dataclass

from .client import get, model_call
from .harness import Brake, Server
from .waiting import wait_until


@dataclass
class Account:
    brake: Brake
    server: Server
    id: str
    token: str
    agent: str

    @classmethod
    def create(cls, brake, server, cap="100", *flags):
        agent = f"agent-{uuid.uuid4().hex[:8]}"
        key = brake.json("keys", "create", "--name", agent, "--agent", agent, "--total", cap, *flags)
        return cls(brake, server, key["id"], key["token"], agent)

    @property
    def scope(self):
        return f"key:{self.id}"

    def request(self, shape="messages", **options):
        return model_call(self.server.url, shape, key=self.token, **options)

    def call(self, shape="messages", **options):
        return self.request(shape, **options).send()

    def balance(self):
        me = get(self.server.api_url, "/v1/me", {"X-Brake-Key": self.token})
        assert me.status == 200, me
        (mine,) = (scope for scope in me.json["scopes"] if scope["scope"] == self.scope)
        return mine

    def held(self):
        return self.balance()["held"]

    def spent(self):
        """Micro-dollars, once nothing is held."""
        wait_until(lambda: self.held() == 0, "every hold to end")
        return self.balance()["spent"]

    def rows(self):
        """This key's rows in the ledger, newest first, once nothing is held."""
        self.spent()
        return [row for row in self.brake.calls() if row["agent"] == self.agent]

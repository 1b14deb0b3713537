"""The fake provider, with a bill for each call and the failures that a call asks for."""

import collections
import random

from tests.support.fake_provider import FakeProvider, Reply

CALL_HEADER = "X-Soak-Call"
TOKENS_PER_SECOND = 250  # Brake's estimate for a dropped stream assumes no more than 500.
_CHUNKS = 4


class BillingProvider(FakeProvider):
    def __init__(self, seed):
        super().__init__(self._reply, record=False)
        self._seed = seed
        self.received = collections.Counter()
        self.picos = {}
        """Both by the name that the soak gave the call."""

    def drop_connections(self):
        def drop():
            for connection in self._runner.server.connections:
                if connection.transport:
                    connection.transport.abort()

        self._loop.call_soon_threadsafe(drop)

    def _reply(self, call):
        name = call.headers[CALL_HEADER]
        self.received[name] += 1
        draw = random.Random(f"{self._seed} {name}")
        output = call.limit if draw.random() < 0.6 else draw.randint(1, call.limit)
        reply = Reply(text="word " * _CHUNKS, output_tokens=output, chunks=_CHUNKS)
        if call.stream:
            reply.chunk_delay = output / _CHUNKS / TOKENS_PER_SECOND
        else:
            reply.delay = draw.random() / 20
        fate = draw.random()
        if fate < 0.02:
            reply.status = draw.choice((429, 500))
        elif fate < 0.04:
            reply.break_after = draw.randrange(_CHUNKS)
        elif fate < 0.05:
            reply.omit_usage, reply.output_tokens = True, None  # It bills only the text that it shows.
        return reply

    def _bill(self, answer, output):
        super()._bill(answer, output)
        self.picos[answer.call.headers[CALL_HEADER]] = answer.call.cost_picos

"""The fake providers, with a bill for each call, and with replies that fail or state odd numbers."""

import collections
import json
import random
import re
from functools import cache
from types import SimpleNamespace

from tests.soak.node import CALL_HEADER
from tests.support.fake_bedrock import FakeBedrock
from tests.support.fake_clouds import FakeAzure, FakeVertex
from tests.support.fake_provider import TEST_MODEL, FakeProvider, Reply, answers

TOKENS_PER_SECOND = 250  # Brake's estimate for a dropped stream assumes no more than 500.
_MOST_OUTPUT = 200
_CHUNKS = 2
_FREE_PATHS = ("tokens", "count-tokens:rawpredict", "/brake-probe")
_TEXT = "word " * 4
# Each replaces a true count. A wrong one that could be true is left out, as Brake must believe that.
_ODD_COUNTS = (
    *(rb"-\2", rb"\2.0", rb"\2.5", rb"\2e0", rb'"\2"', b"null", b"true", b"[]", b"NaN", b"1e999"),
    *(b"%d" % 2**63, b"9" * 400),
)
_COUNTS = [
    re.compile(rb'("(?:%s)": ?)(\d+)' % names)
    for names in (
        b"output_tokens|completion_tokens|candidatesTokenCount",
        b"input_tokens|prompt_tokens|promptTokenCount",
        rb"\w+_tokens|\w+TokenCount",
    )
]


class _Billing:
    """Files a fake's arrivals and charges under the run's calls, and so under their caps."""

    def __init__(self, providers):
        super().__init__(self._reply, record=False)
        self._providers = providers
        self.requests = collections.deque(maxlen=0)

    async def _handle(self, request):
        if not request.path.lower().endswith(_FREE_PATHS):
            self._providers.arrived(int(request.headers[CALL_HEADER]))
        return await super()._handle(request)

    def _bill(self, answer, output):
        before = answer.call.cost_picos
        super()._bill(answer, output)
        sent, picos = (
            self._providers.sent[int(answer.call.headers[CALL_HEADER])],
            answer.call.cost_picos - before,
        )
        sent.picos += picos
        for cap in sent.caps:
            cap.bill_picos += picos

    def _reply(self, call):
        draw = random.Random(self._providers.seed << 32 | int(call.headers[CALL_HEADER]))
        if not isinstance(call.choices, int | float):
            return Reply(status=400)
        call.choices = int(call.choices)  # A lenient provider is the dearer one.
        limit = min(call.limit or _MOST_OUTPUT, _MOST_OUTPUT)
        output = limit if draw.random() < 0.6 else draw.randint(1, max(limit, 1))
        reply = Reply(text=_TEXT, output_tokens=output, chunks=_CHUNKS)
        call.odd, fate = None, draw.random()
        if fate < 0.02:
            reply.status = draw.choice((429, 500))
        elif fate < 0.04:
            reply.break_after = draw.randrange(_CHUNKS)
        elif fate < 0.05:
            reply.omit_usage, reply.output_tokens = True, None  # It bills only the text that it shows.
        elif fate < 0.08 and call.model == TEST_MODEL:
            call.odd, reply.output_tokens = (draw.choice(_COUNTS), draw.choice(_ODD_COUNTS)), None
        if not call.stream:
            reply.delay = draw.random() / 20
        elif isinstance(self, FakeBedrock):  # It has no wait between its frames.
            reply.delay = output / TOKENS_PER_SECOND
        else:
            reply.chunk_delay = output / _CHUNKS / TOKENS_PER_SECOND
        return reply

    async def _generate(self, request, wire, answer):
        if answer.call.odd:
            self._providers.kinds["odd reply"] += 1
            wire = _with_odd_counts(wire, *answer.call.odd)
        return await super()._generate(request, wire, answer)


def _with_odd_counts(wire, counts, odd):
    def spoil(data):
        return counts.sub(rb"\g<1>" + odd, data)

    def whole(answer):
        return json.loads(spoil(json.dumps(wire.whole(answer)).encode()))

    def events(answer):
        return (type(event)(spoil(event)) for event in wire.events(answer))

    return SimpleNamespace(**vars(wire) | {"whole": whole, "events": events})


class Providers:
    """They run on the callers' own loop, where they cost least."""

    def __init__(self, seed):
        answers.cost_picos = cache(answers.cost_picos)  # Its exact fractions are a tenth of the fakes' work.
        self.seed = seed
        self._fakes = [
            type(fake.__name__, (_Billing, fake), {})(self)
            for fake in (FakeProvider, FakeBedrock, FakeVertex, FakeAzure)
        ]
        self.direct = self._fakes[0]
        self.sent = []
        """Every call, at its number."""
        self.forwarded = 0
        self.kinds = collections.Counter()
        self.past_a_stop = []

    async def __aenter__(self):
        for fake in self._fakes:
            await fake._listen()
        return self

    async def __aexit__(self, *exception):
        for fake in self._fakes:
            await fake._runner.cleanup()

    @property
    def cloud_settings(self):
        return {name: each for fake in self._fakes[1:] for name, each in fake.settings.items()}

    @property
    def bill_picos(self):
        return sum(fake.bill_picos for fake in self._fakes)

    @property
    def is_streaming(self):
        return any(fake.active_streams for fake in self._fakes)

    def arrived(self, number):
        sent = self.sent[number]
        sent.arrivals += 1
        self.forwarded += sent.arrivals == 1
        self.kinds.update(sent.kinds)
        self.past_a_stop += [(number, cap.scope) for cap in sent.closed if cap.closed]

    def drop_connections(self):
        for fake in self._fakes:
            for connection in fake._runner.server.connections:
                if connection.transport:
                    connection.transport.abort()

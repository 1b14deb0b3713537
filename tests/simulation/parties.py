"""The two ends of a simulated call. Each is suspended wherever a socket could keep it waiting."""

import asyncio
import json
from dataclasses import dataclass
from types import SimpleNamespace

from aiohttp import HttpVersion11
from multidict import CIMultiDict

from brake.core.errors import BrakeError
from tests.support.fake_provider import TEST_MODEL

INPUT_TOKENS, INPUT_MICROS, OUTPUT_MICROS = 10, 3, 15
PIECES = 3
REPLIES = ("finishes", "error", "unreachable", "reset", "silent", "breaks", "no usage")


@dataclass
class Story:
    """What one call is meant to do, and what the provider saw of it."""

    name: str
    reply: str
    streamed: bool
    limit: int = 1000
    reached: int = 0
    billed_micros: int = 0
    open_replies: int = 0


def event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode()


class Reply:
    def __init__(self, story, status, chunks):
        self.status = status
        self.content_type = "text/event-stream" if story.streamed else "application/json"
        self.headers = CIMultiDict({"Content-Type": self.content_type})
        self.content = SimpleNamespace(at_eof=lambda: not self.chunks)
        self.story = story
        self.chunks = chunks
        """Each with the micro-dollars that making it costs. An exception breaks the reply."""
        story.open_replies += 1
        self._open = True

    def close(self):
        self.story.open_replies -= self._open
        self._open = False


class Provider:
    """Stands in for the proxy's connections. It bills with arithmetic of its own."""

    def __init__(self):
        self.stories = {}

    async def send(self, provider, request, attempt):
        body = json.loads(request.body)
        story = self.stories[body["messages"][0]["content"]]
        await asyncio.sleep(0)  # Connecting.
        if request.path.endswith("count_tokens"):
            return Reply(story, 200, [(json.dumps({"input_tokens": INPUT_TOKENS}).encode(), 0)])
        if story.reply == "unreachable":
            raise BrakeError("upstream_unavailable", "brake: unreachable.")
        attempt.sent = True
        story.reached += 1
        output = body["max_tokens"]
        if story.reply != "error":
            story.billed_micros += INPUT_TOKENS * INPUT_MICROS + (
                0 if story.streamed else output * OUTPUT_MICROS
            )
        await asyncio.sleep(0)  # Waiting for the reply's head.
        if story.reply == "reset":
            raise BrakeError("upstream_unavailable", "brake: reset.")
        if story.reply == "error":
            return Reply(story, 529, [(b'{"type":"error",', 0), (b'"error":{"message":"busy"}}', 0)])
        chunks = self._stream(story, output) if story.streamed else self._whole(story, output)
        if story.reply in ("breaks", "silent"):
            kind = "upstream_timeout" if story.reply == "silent" else "upstream_unavailable"
            chunks[len(chunks) // 2 :] = [(BrakeError(kind, "brake: broke."), 0)]
        return Reply(story, 200, chunks)

    async def read(self, provider, reply):
        await asyncio.sleep(0)
        if not reply.chunks:
            return b""
        chunk, micros = reply.chunks.pop(0)
        if isinstance(chunk, Exception):
            raise chunk
        reply.story.billed_micros += micros
        return chunk

    async def close(self):
        pass

    def _whole(self, story, output):
        usage = None if story.reply == "no usage" else {"input_tokens": INPUT_TOKENS, "output_tokens": output}
        text = json.dumps({"model": TEST_MODEL, "usage": usage, "stop_reason": "max_tokens"}).encode()
        return [(text[:9], 0), (text[9:], 0)]

    def _stream(self, story, output):
        counts = story.reply != "no usage"
        each = output // PIECES
        delta = event("content_block_delta", index=0, delta={"type": "text_delta", "text": "x" * each})
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": 0} if counts else None
        final = {"output_tokens": each * PIECES}
        return [
            (event("message_start", message={"model": TEST_MODEL, "usage": usage}), 0),
            *[(delta, each * OUTPUT_MICROS)] * PIECES,
            (event("message_delta", delta={"stop_reason": "max_tokens"}, usage=final if counts else None), 0),
            (event("message_stop"), 0),
        ]


class Client:
    """The parts of aiohttp's request, and of its connection, that a call uses."""

    method, raw_path, scheme, host, remote = (
        "POST",
        "/anthropic/v1/messages",
        "http",
        "localhost",
        "127.0.0.1",
    )
    version, keep_alive, transport, output_size = HttpVersion11, True, None, 0

    def __init__(self, story, key):
        messages = [{"role": "user", "content": story.name}]
        fields = {
            "model": TEST_MODEL,
            "max_tokens": story.limit,
            "stream": story.streamed,
            "messages": messages,
        }
        body = json.dumps(fields).encode()
        self.headers = CIMultiDict({"Host": "localhost", "x-api-key": key})
        self.content_length = len(body)
        self.has_left = False
        self._unsent = [body[:20], body[20:]]
        self.content = self.protocol = self._payload_writer = self

    def is_eof(self):
        """All of the body has arrived, though it is read in two parts."""
        return True

    def at_eof(self):
        return not self._unsent

    async def readany(self):
        await asyncio.sleep(0)
        return self._unsent.pop(0)

    async def write(self, *_):
        await asyncio.sleep(0)
        if self.has_left:
            raise ConnectionResetError

    write_headers = write_eof = _prepare_hook = write

    def enable_chunking(self):
        pass

    def send_headers(self):
        pass

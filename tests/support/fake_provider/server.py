"""The fake provider's HTTP server: routes, keys, timing and the bill."""

import asyncio
import collections
import itertools
import json
import re
import threading
import zlib
from dataclasses import replace

from aiohttp import web

from . import anthropic, chat, embeddings, gemini, responses, tokens
from .answers import answer_call, cost
from .prices import MODELS, find_model
from .script import Call, Chunk, Rejected, Reply, reject_if

# "local" is any other server that speaks OpenAI's format.
PROVIDERS = ("anthropic", "openai", "gemini", "chatgpt", "openrouter", "deepseek", "local")
FREE = ("count", "models")
GEMINI = r"/v1(?:beta)?/models"
ROUTES = [
    ("anthropic", "POST /v1/messages", "messages", anthropic),
    ("anthropic", "POST /v1/messages/count_tokens", "count", anthropic),
    ("anthropic", "GET /v1/models", "models", anthropic),
    ("openai|local", "POST /v1/chat/completions", "chat", chat),
    ("openai|local", "POST /v1/responses", "responses", responses),
    ("openai", "POST /v1/responses/input_tokens", "count", responses),
    ("openai|local", "POST /v1/embeddings", "embeddings", embeddings),
    ("openai|local|deepseek", "GET /v1/models", "models", chat),
    ("chatgpt", "POST /responses", "responses", responses),
    ("chatgpt|deepseek", "GET /models", "models", chat),
    ("openrouter", "POST /api/v1/chat/completions", "chat", chat),
    ("openrouter", "GET /api/v1/models", "models", chat),
    ("groq", "POST /openai/v1/chat/completions", "chat", chat),
    ("mistral", "POST /v1/chat/completions", "chat", chat),
    ("deepseek", "POST (?:/v1)?/chat/completions", "chat", chat),
    (
        "gemini",
        f"POST {GEMINI}/(?P<model>[^/:]+):(?:generateContent|streamGenerateContent)",
        "gemini",
        gemini,
    ),
    ("gemini", f"POST {GEMINI}/(?P<model>[^/:]+):countTokens", "count", gemini),
    ("gemini", f"GET {GEMINI}", "models", gemini),
]


class FakeProvider:
    """Serves every provider from one port, on a thread of its own.

    `script` is a Reply, or a function from a Call to one; it answers paid calls. `free_script` does the
    same for token counts and model lists, where only a Reply's status and timing apply.

    Any key is good unless it is missing, is one of Brake's own or holds the word "wrong". A call is billed
    before its bytes are sent, so the bill is up to date by the time that a client has its reply.
    """

    def __init__(self, script=None, *, port=0, record=True):
        self._port = port
        self._record = record
        self._numbers = itertools.count(1)
        self.active_streams = 0
        self.reset(script)

    def reset(self, script=None):
        self.script = script or Reply()
        self.free_script = Reply()
        self.requests = []
        self.bill_picos = 0
        self.billed_calls = 0
        self.bill_by_key = collections.Counter()
        self._cache = tokens.PromptCache()

    @property
    def calls(self):
        """The requests on routes that are not free, rejected ones included."""
        return [call for call in self.requests if call.api not in FREE]

    @property
    def rejections(self):
        """Why each request was rejected, leaving out scripted errors."""
        return [call.rejection for call in self.requests if call.rejection]

    @property
    def bill_micros(self):
        return -(-self.bill_picos // 10**6)

    def base_url(self, provider):
        return f"{self.url}/{provider}"

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _listen(self):
        app = web.Application(client_max_size=128 * 2**20)
        app.router.add_get("/bill", self._show_bill)
        app.router.add_route("*", "/{provider}/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.01, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port, backlog=4096).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _show_bill(self, request):
        return web.json_response(
            {
                "billPicos": self.bill_picos,
                "billedCalls": self.billed_calls,
                "billByKey": self.bill_by_key,
                "activeStreams": self.active_streams,
            }
        )

    async def _handle(self, request):
        provider = request.match_info["provider"]
        path = request.rel_url.raw_path.removeprefix(f"/{provider}")
        raw = await request.read()
        call = Call(
            next(self._numbers), provider, request.method, path, dict(request.query), request.headers, raw
        )
        wire = route(call)
        try:
            accept(call, wire)
        except Rejected as rejection:
            call.status, call.rejection = rejection.status, str(rejection)
            return web.json_response(wire.error(call.status, call.rejection), status=call.status)
        finally:
            if self._record:
                self.requests.append(call)
        script = self.free_script if call.api in FREE else self.script
        reply = script(call) if callable(script) else script
        call.status = reply.status
        if reply.status == 200 and call.api not in FREE:
            return await self._generate(request, wire, answer_call(call, reply, self._cache))
        await held_back(reply)
        if reply.status != 200:
            body = wire.error(reply.status, reply.text or "Scripted failure")
        elif call.api == "count":
            body = wire.counted(call)
        else:
            body = wire.model_list([name for name in MODELS if find_model(provider, name)])
        return web.json_response(body, status=reply.status, headers=reply.headers)

    def _bill(self, answer, output):
        """Brings the call's charge up to `output` tokens."""
        call = answer.call
        call.usage = replace(answer.usage, output=output)
        total = answer.cost_picos if call.usage == answer.usage else cost(call, answer.reply, call.usage)
        self.bill_picos += total - call.cost_picos
        self.bill_by_key[call.key] += total - call.cost_picos
        call.cost_picos = total

    async def _generate(self, request, wire, answer):
        call, reply = answer.call, answer.reply
        self.billed_calls += 1
        gzip = reply.gzip and "gzip" in call.headers.get("Accept-Encoding", "")
        headers = {"request-id": f"req_{call.number}"} | reply.headers
        if gzip:
            headers["Content-Encoding"] = "gzip"
        if call.stream:
            self.active_streams += 1
            try:
                return await self._stream(request, wire, answer, headers, gzip)
            finally:
                self.active_streams -= 1
        self._bill(answer, answer.usage.output)
        await held_back(reply)
        if reply.break_after is not None:
            request.transport.close()
            return web.Response()
        body = json.dumps(wire.whole(answer)).encode()
        call.finished = True
        body = zlib.compress(body, wbits=31) if gzip else body
        return web.Response(body=body, content_type="application/json", headers=headers)

    async def _stream(self, request, wire, answer, headers, gzip):
        call, reply = answer.call, answer.reply
        response = web.StreamResponse(headers=headers)
        as_array = wire is gemini and call.query.get("alt") != "sse"
        response.content_type = "application/json" if as_array else "text/event-stream"
        packer = zlib.compressobj(wbits=31) if gzip else None

        async def send(data):
            await response.write(packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH) if packer else data)

        if not reply.error_first:
            self._bill(answer, 0)
        await held_back(reply)
        sent = 0
        try:
            await response.prepare(request)
            if reply.error_first:
                await response.write_eof(wire.stream_error(answer))
                return response
            for event in with_stops(wire.events(answer)):
                if event is not None:
                    sent += isinstance(event, Chunk)
                    output = answer.usage.output * (sent if answer.text else reply.chunks) // reply.chunks
                    if output != call.usage.output:
                        self._bill(answer, output)
                    await send(event)
                    continue
                if reply.pause and sent == reply.pause_after:
                    opened = reply.pause.opened()
                    while not (await asyncio.wait([opened], timeout=reply.ping_every))[0]:
                        await send(wire.PING)
                if sent == reply.break_after:
                    request.transport.close()
                    return response
                if sent == reply.error_after:
                    await send(wire.stream_error(answer))
                    break
                if reply.chunk_delay:
                    await asyncio.sleep(reply.chunk_delay)
            else:
                call.finished = True
            await response.write_eof(packer.flush() if packer else b"")
        except ConnectionError:
            pass  # the client left, and pays for what was produced
        return response


def with_stops(events):
    """Puts None before the first chunk and after each: the places where a stream may pause or fail."""
    started = False
    for event in events:
        if isinstance(event, Chunk) and not started:
            started = True
            yield None
        yield event
        if isinstance(event, Chunk):
            yield None


async def held_back(reply):
    if reply.delay:
        await asyncio.sleep(reply.delay)
    if reply.gate:
        await reply.gate.opened()


def route(call):
    """Sets the call's API, if it has one, and returns the module for its wire format."""
    for providers, pattern, api, wire in ROUTES:
        if call.provider in providers.split("|") and (
            found := re.fullmatch(pattern, f"{call.method} {call.path}")
        ):
            call.api, call.model = api, found.groupdict().get("model", "")
            return wire
    return {"anthropic": anthropic, "gemini": gemini}.get(call.provider, chat)


def accept(call, wire):
    """Reads the request into the call, or raises what a real provider would answer."""
    check_key(call)
    if not call.api:
        raise Rejected(f"No such route: {call.method} {call.path}", 404)
    if call.api == "models":
        return
    try:
        call.body = json.loads(call.raw)
        call.model = call.model or call.body["model"]
        call.spec = find_model(call.provider, call.model)
        if call.spec is None:
            raise Rejected(f"No such model: {call.model}", 404)
        wire.read(call)
    except (ValueError, LookupError, TypeError, AttributeError) as problem:
        raise Rejected(f"The request is malformed: {problem!r}") from problem
    call.prompt_tokens = tokens.count(call.blocks)
    if call.api != "count":
        reject_if(call.limit is not None and type(call.limit) is not int, "The limit must be an integer.")
        reject_if(
            (call.limit or 0) > call.spec.max_output, f"The most output is {call.spec.max_output} tokens."
        )
        reject_if(
            call.prompt_tokens > call.spec.context, f"The longest prompt is {call.spec.context} tokens."
        )


def check_key(call):
    bearer = call.headers.get("Authorization", "").removeprefix("Bearer ")
    slots = {
        "anthropic": [call.headers.get("x-api-key"), bearer],
        "gemini": [call.headers.get("x-goog-api-key"), call.query.get("key"), bearer],
    }
    keys = [key for key in slots.get(call.provider, [bearer]) if key]
    if not keys and call.provider != "local":
        raise Rejected("No API key was provided.", 401)
    call.key = keys[0] if keys else ""
    for key in keys:
        if "sb_live_" in key or "wrong" in key:
            raise Rejected(f"Incorrect API key provided: {key}", 401)

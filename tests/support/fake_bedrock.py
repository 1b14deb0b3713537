"""A stand-in for Amazon Bedrock that checks signatures by its own arithmetic and keeps its own bill.

It imports nothing from Brake or from botocore. Scripts, calls and the bill are `FakeProvider`'s.

    with FakeBedrock() as bedrock:
        ...  # set providers.bedrock.baseUrl to bedrock.url, and sign with AWS_KEYS
        assert not bedrock.rejections
"""

import base64
import binascii
import hashlib
import hmac
import json
import re
from dataclasses import replace
from fractions import Fraction
from urllib.parse import quote, unquote

from aiohttp import web

from .fake_provider import FakeProvider, anthropic, responses, tokens
from .fake_provider.answers import answer_call
from .fake_provider.prices import find_model
from .fake_provider.script import Call, Chunk, Rejected, reject_if
from .fake_provider.server import held_back, with_stops

AWS_KEYS = {"AWS_ACCESS_KEY_ID": "AKIAMADEUPDEFAULT000", "AWS_SECRET_ACCESS_KEY": "made/up+default/secret"}
AWS_ENV = AWS_KEYS | {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
BEARER_KEY = "ABSKmade-up-real-bedrock-key"
TIERS = {"default": 1, "priority": Fraction("1.75"), "flex": Fraction("0.5")}
ROUTE = re.compile(
    r"/model/([^/]+)/(invoke|invoke-with-response-stream|converse|converse-stream|count-tokens)"
)


def frame(payload, event="chunk", kind="event"):
    headers = b""
    for name, value in (
        (f":{kind}-type", event),
        (":content-type", "application/json"),
        (":message-type", kind),
    ):
        headers += bytes([len(name)]) + name.encode() + b"\x07" + len(value).to_bytes(2) + value.encode()
    body = json.dumps(payload).encode()
    start = (16 + len(headers) + len(body)).to_bytes(4) + len(headers).to_bytes(4)
    whole = start + binascii.crc32(start).to_bytes(4) + headers + body
    return whole + binascii.crc32(whole).to_bytes(4)


def chunk(event):
    return frame({"bytes": base64.b64encode(json.dumps(event).encode()).decode(), "p": "abc"})


class FakeBedrock(FakeProvider):
    """Serves Claude by InvokeModel, Converse and Mantle, and GPT by Mantle.

    A call's `key` is its access key id or bearer key.

    `damage` is a function that alters each frame of text.
    """

    def reset(self, script=None):
        super().reset(script)
        self.secrets = {AWS_KEYS["AWS_ACCESS_KEY_ID"]: AWS_KEYS["AWS_SECRET_ACCESS_KEY"]}
        self.profiles = {}  # The model behind each application inference profile's ARN.
        self.damage = bytes

    def base_url(self, provider="bedrock"):
        return self.url

    @property
    def settings(self):
        """The `providers` section that sends Brake here."""
        return {"bedrock": {"baseUrl": self.url}}

    async def _listen(self):
        self._runner = web.ServerRunner(
            web.Server(self._handle, handler_cancellation=True, access_log=None), shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self._port).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def _handle(self, request):
        path, raw = request.raw_path.partition("?")[0], await request.content.read()
        call = Call(
            next(self._numbers), "anthropic", request.method, path, dict(request.query), request.headers, raw
        )
        self.requests.append(call)
        try:
            self._authenticate(call)
            self._read(call)
        except Rejected as rejection:
            call.status, call.rejection = rejection.status, str(rejection)
            return web.json_response({"message": call.rejection}, status=call.status)
        if call.api == "models":
            return web.json_response({"inferenceProfileSummaries": []})
        if call.api == "count":
            return web.json_response(
                {"input_tokens" if "messages" in path else "inputTokens": call.prompt_tokens}
            )
        reply = self.script(call) if callable(self.script) else self.script
        call.status = reply.status
        if reply.status != 200:
            return web.json_response({"message": reply.text or "Scripted failure"}, status=reply.status)
        answer = answer_call(call, replace(reply, multiple=str(call.multiple)), self._cache)
        if call.api in ("mantle", "responses"):
            return await self._generate(request, anthropic if call.api == "mantle" else responses, answer)
        self.billed_calls += 1
        if call.stream:
            return await self._frames(request, answer)
        self._bill(answer, answer.usage.output)
        await held_back(reply)
        call.finished = True
        return web.json_response(conversed(answer) if call.api == "converse" else anthropic.whole(answer))

    async def _frames(self, request, answer):
        call, reply, sent = answer.call, answer.reply, 0
        response = web.StreamResponse(headers={"Content-Type": "application/vnd.amazon.eventstream"})
        self._bill(answer, 0)
        await held_back(reply)
        self.active_streams += 1
        try:
            await response.prepare(request)
            for event in with_stops(
                converse_frames(answer) if call.api == "converse" else invoke_frames(answer)
            ):
                if event is None:
                    if reply.pause and sent == reply.pause_after:
                        await reply.pause.opened()
                    continue
                sent += isinstance(event, Chunk)
                self._bill(
                    answer, answer.usage.output * (sent if answer.text else reply.chunks) // reply.chunks
                )
                await response.write(self.damage(event) if isinstance(event, Chunk) else event)
            call.finished = True
            await response.write_eof()
        except ConnectionError:
            pass  # The client left, and pays for what was produced.
        finally:
            self.active_streams -= 1
        return response

    def _authenticate(self, call):
        header = call.headers.get("Authorization", "")
        if "sb_live_" in f"{call.headers} {call.path} {call.query}":
            raise Rejected("A virtual key reached the provider.", 403)
        signed = re.fullmatch(
            r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)", header
        )
        if not signed:
            call.key = header.removeprefix("Bearer ") or call.headers.get("x-api-key", "")
            if not call.key.startswith("ABSK"):
                raise Rejected("The bearer key is missing or invalid.", 403)
            return
        call.key, scope, names, given = signed.groups()
        _, call.region, service, _ = scope.split("/")
        if service != ("bedrock-mantle" if call.path.startswith(("/anthropic", "/openai")) else "bedrock"):
            raise Rejected("Credential should be scoped to the correct service.", 403)
        needed = {"host", *(name.lower() for name in call.headers if name.lower().startswith("x-amz-"))}
        lines = [call.method, quote(call.path, safe="/~")]
        lines.append(
            "&".join(sorted(f"{quote(k, safe='')}={quote(v, safe='')}" for k, v in call.query.items()))
        )
        lines += [f"{name}:{' '.join(call.headers.get(name, '').split())}" for name in names.split(";")]
        lines += ["", names, hashlib.sha256(call.raw).hexdigest()]
        digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        key = b"AWS4" + self.secrets.get(call.key, "unknown").encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{call.headers['X-Amz-Date']}\n{scope}\n{digest}"):
            key = hmac.digest(key, part.encode(), "sha256")
        if key.hex() != given or not needed <= set(names.split(";")):
            raise Rejected("The signature does not match. The canonical request is: " + "\n".join(lines), 403)

    def _read(self, call):
        if call.method == "GET" and call.path.startswith("/inference-profiles"):
            call.api = "models"
            return
        call.body = body = json.loads(call.raw)
        if call.path == "/openai/v1/responses":
            call.api, call.provider, call.multiple = "responses", "openai", Fraction("1.1")
            call.model = body["model"].removeprefix("openai.")
            call.spec = find_model("openai", call.model)
            responses.read(call)
            call.prompt_tokens = tokens.count(call.blocks)
            return
        tier = call.headers.get("X-Amzn-Bedrock-Service-Tier") or body.get("serviceTier", {}).get("type")
        if route := ROUTE.fullmatch(call.path):
            name, verb = unquote(route[1]), route[2]
            call.api = verb.partition("-")[0]
            if call.api == "count":
                reject_if(
                    not name.startswith("anthropic."), "The provided model doesn't support counting tokens."
                )
                given = body["input"]
                body = given.get("converse") or json.loads(base64.b64decode(given["invokeModel"]["body"]))
            if call.api == "invoke":
                reject_if("anthropic_version" not in body or "model" in body, "Malformed input request.")
            if "anthropic_version" not in body:
                body = as_messages(body)
            body = body | {"stream": verb.endswith("stream")}
        elif call.path in ("/anthropic/v1/messages", "/anthropic/v1/messages/count_tokens"):
            name, call.api = body["model"], "count" if "count" in call.path else "mantle"
        else:
            raise Rejected(f"No such route: {call.path}", 404)
        name = self.profiles.get(name, name).rpartition("/")[2]
        call.multiple = TIERS[tier or "default"] * (1 if name.startswith("global.") else Fraction("1.1"))
        call.model = re.sub(r"^.*anthropic\.|-v\d(:\d)?$", "", name)
        call.spec = find_model("anthropic", call.model)
        reject_if(call.spec is None, "The provided model identifier is invalid.")
        messages = replace(call, api="messages", headers={"anthropic-version": ""})
        messages.body = body | {"max_tokens": body.get("max_tokens") or call.spec.max_output}
        anthropic.read(messages)
        vars(call).update(vars(messages), api=call.api, headers=call.headers, body=call.body)
        call.tool_results += sum("toolResult" in block for block in call.blocks)
        call.prompt_tokens = tokens.count(call.blocks)


def as_messages(body):
    limit = body.get("inferenceConfig", {}).get("maxTokens")
    native = body.get("additionalModelRequestFields", {})
    tools = body.get("toolConfig", {}).get("tools", [])
    return {
        "messages": body["messages"],
        "system": body.get("system"),
        "max_tokens": limit,
        "tools": tools,
        **native,
    }


def conversed(answer):
    usage = answer.usage
    counts = {
        "inputTokens": usage.input,
        "outputTokens": usage.output,
        "totalTokens": usage.prompt + usage.output,
    }
    uses = [
        {
            "toolUse": {
                "toolUseId": f"tooluse_{answer.call.number}_{at}",
                "name": it.name,
                "input": it.arguments,
            }
        }
        for at, it in enumerate(answer.tools)
    ]
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": answer.text}, *uses]}},
        "stopReason": "max_tokens" if answer.cut else "tool_use" if uses else "end_turn",
        "usage": counts
        | {"cacheReadInputTokens": usage.cache_read, "cacheWriteInputTokens": usage.cache_write},
        "metrics": {"latencyMs": 1},
    }


def converse_frames(answer):
    whole = conversed(answer)
    yield frame({"role": "assistant"}, "messageStart")
    for piece in answer.pieces():
        yield Chunk(frame({"contentBlockIndex": 0, "delta": {"text": piece}}, "contentBlockDelta"))
    yield frame({"contentBlockIndex": 0}, "contentBlockStop")
    for at, block in enumerate(whole["output"]["message"]["content"][1:], 1):
        use, place = block["toolUse"], {"contentBlockIndex": at}
        arguments = {"input": json.dumps(use.pop("input"))}
        yield frame(place | {"start": {"toolUse": use}}, "contentBlockStart")
        yield Chunk(frame(place | {"delta": {"toolUse": arguments}}, "contentBlockDelta"))
        yield frame(place, "contentBlockStop")
    yield frame({"stopReason": whole["stopReason"]}, "messageStop")
    yield frame({"usage": whole["usage"], "metrics": whole["metrics"]}, "metadata")


def invoke_frames(answer):
    for event in anthropic.events(answer):
        if event != anthropic.PING:
            yield type(event)(chunk(json.loads(event.partition(b"data: ")[2])))

"""The calls: their shapes, their odd numbers, and what the run remembers of each."""

import json
import re
from dataclasses import dataclass

from tests.support.client import MAIN_SHAPES, bearer, model_call
from tests.support.fake_bedrock import BEARER_KEY
from tests.support.fake_clouds import AZURE_KEY, GOOGLE_TOKEN, PROJECT
from tests.support.fake_provider import TEST_MODEL

HAIKU, FLASH = "claude-haiku-4-5", "gemini-3.5-flash-lite"
MODEL_CAPS = {HAIKU: "model:claude-haiku-*", FLASH: f"model:{FLASH}"}
ODD_NUMBERS = (
    *("0", "-1", "1.5", "40.0", "4e1", '"40"', "true", "[]", "NaN", "1e999", "-1e999"),
    *(str(2**31), str(2**63), str(-(2**63) - 1), "9" * 400),
)
_LIMIT = re.compile(rb'((?:_tokens|OutputTokens)": )\d+')
_VERTEX = f"/vertex/v1/projects/{PROJECT}/locations/global/publishers"


@dataclass(slots=True)
class Sent:
    kinds: tuple[str, ...]
    caps: tuple
    closed: tuple
    """Those of its caps that were closed when it left."""
    arrivals: int = 0
    picos: int = 0


@dataclass(slots=True)
class Prepared:
    path: str
    headers: dict
    body: bytes
    stream: bool
    kinds: tuple[str, ...] = ()
    model: str = TEST_MODEL


def _asked(draw, number):
    stream = draw.random() < 0.3
    prompt = f"Call {number}" + " and so on" * draw.choice((0, 5, 60))
    return {"prompt": prompt, "limit": draw.randint(16, 40 if stream else 200), "stream": stream}


def direct(draw, number, shapes=MAIN_SHAPES):
    """To a model's own maker. A few have an odd number for their output limit or their count of choices."""
    asked, shape = _asked(draw, number), draw.choice(shapes)
    request = model_call("", shape, **asked)
    call = Prepared(request.path, request.headers, request.data, asked["stream"])
    if draw.random() < 0.03:
        odd, call.kinds = draw.choice(ODD_NUMBERS).encode(), ("odd request",)
        if shape == "chat" and draw.random() < 0.5:
            call.body = b'{"n": %s, %s' % (odd, call.body[1:])
        else:
            call.body = _LIMIT.sub(rb"\g<1>" + odd, call.body)
    return call


def cloud(draw, number):
    asked = _asked(draw, number)
    kind, build = draw.choice(_CLOUDS)
    model, path, headers, body = build(asked)
    headers |= {"Content-Type": "application/json"}
    return Prepared(path, headers, json.dumps(body).encode(), asked["stream"], (kind,), model)


def _claude(asked, version):
    messages = [{"role": "user", "content": asked["prompt"]}]
    return {"anthropic_version": version, "max_tokens": asked["limit"], "messages": messages}


def _at_bedrock(verb, body):
    return HAIKU, f"/bedrock/model/global.anthropic.{HAIKU}-20251001-v1:0/{verb}", bearer(BEARER_KEY), body


def _invoke(asked):
    verb = "invoke-with-response-stream" if asked["stream"] else "invoke"
    return _at_bedrock(verb, _claude(asked, "bedrock-2023-05-31"))


def _converse(asked):
    messages = [{"role": "user", "content": [{"text": asked["prompt"]}]}]
    body = {"messages": messages, "inferenceConfig": {"maxTokens": asked["limit"]}}
    return _at_bedrock("converse-stream" if asked["stream"] else "converse", body)


def _vertex_claude(asked):
    verb = "streamRawPredict" if asked["stream"] else "rawPredict"
    body = _claude(asked, "vertex-2023-10-16") | {"stream": asked["stream"]}
    return HAIKU, f"{_VERTEX}/anthropic/models/{HAIKU}@20251001:{verb}", bearer(GOOGLE_TOKEN), body


def _vertex_gemini(asked):
    request = model_call("", "gemini", model=FLASH, **asked)
    return (
        FLASH,
        request.path.replace("/gemini/v1beta", f"{_VERTEX}/google"),
        bearer(GOOGLE_TOKEN),
        request.body,
    )


def _azure(asked):
    body = model_call("", "chat", model="gpt-5.5", **asked).body
    return "gpt-5.5", "/azure/openai/v1/chat/completions", {"api-key": AZURE_KEY}, body


_CLOUDS = (
    *(("bedrock", build) for build in (_invoke, _converse)),
    *(("vertex", build) for build in (_vertex_claude, _vertex_gemini)),
    ("azure", _azure),
)

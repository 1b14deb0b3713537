"""The providers' further routes, with a bill of their own at the published prices, in micro-dollars."""

import io
import json
import wave
from decimal import Decimal
from email import message_from_bytes
from urllib.parse import urlsplit

from tests.support.origin import Exchange, Origin

REAL_KEY = "made-up-provider-key-0123456789"


def wav(seconds):
    file = io.BytesIO()
    with wave.open(file, "wb") as audio:
        audio.setparams((1, 2, 8_000, 0, "NONE", ""))
        audio.writeframes(bytes(16_000 * seconds))
    return file.getvalue()


class _Exchange(Exchange):
    do_DELETE = Exchange.do_POST


class FakeApp(Origin):
    def __init__(self):
        super().__init__(self._answer)
        self.RequestHandlerClass = _Exchange
        self.bill = 0

    def _answer(self, exchange):
        path, headers = urlsplit(exchange.path).path, exchange.headers
        slots = ("Authorization",) if "/openai/" in path else ("Authorization", "x-api-key", "x-goog-api-key")
        if not any(REAL_KEY in headers.get(name, "") for name in (*slots, "x-subscription-token")):
            return exchange.reply(401)
        if headers.get("X-Goog-Upload-Command") == "start":
            link = f"{self.url}{path}?upload_id=7&upload_protocol=resumable"
            return exchange.reply(200, b"", {"X-Goog-Upload-URL": link})
        route = ROUTES.get(path.rpartition(":")[2].rpartition("/")[2]) if exchange.command == "POST" else None
        cost, reply = (
            route(_fields(exchange))
            if route
            else (0, {"id": "it_1", "data": [], "file": {"name": "files/1"}})
        )
        self.bill += Decimal(cost)
        kind = {dict: "application/json", list: "text/event-stream", bytes: "audio/mpeg"}[type(reply)]
        if isinstance(reply, list):
            reply = "".join(f"data: {json.dumps(event)}\n\n" for event in reply).encode()
        body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        return exchange.reply(200, body, {"Content-Type": kind, "X-Goog-Upload-Status": "final"})


def _fields(exchange):
    kind = exchange.headers.get("Content-Type", "")
    if not kind.startswith("multipart/"):
        return json.loads(exchange.body)
    form = message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + exchange.body)
    return {
        p.get_param("name", header="content-disposition"): p.get_payload(decode=True)
        for p in form.get_payload()
    }


def _completion(asked):
    """gpt-3.5-turbo-instruct: $1.50 and $2 for a million tokens. It writes to its limit."""
    output = asked.get("max_tokens", 16) * len(asked["prompt"])
    choices = [{"text": "Hi", "index": 0, "finish_reason": "length"}]
    usage = {"prompt_tokens": 4, "completion_tokens": output, "total_tokens": 4 + output}
    if not asked.get("stream"):
        return 6 + 2 * output, {"choices": choices, "usage": usage}
    last = [{"choices": [], "usage": usage}] if asked.get("stream_options", {}).get("include_usage") else []
    return 6 + 2 * output, [{"choices": choices}, *last]


def _compaction(asked):
    """gpt-4.1: $2 and $8."""
    return 100 * 2 + 300 * 8, {
        "output": [{"type": "compaction"}],
        "usage": {"input_tokens": 100, "output_tokens": 300},
    }


def _image(asked):
    """gpt-image-1: $5 for text, $10 for images and $40 for output."""
    seen = 323 if "image" in asked else 0
    details = {"text_tokens": 10, "image_tokens": seen}
    usage = {"input_tokens": 10 + seen, "output_tokens": 4160, "input_tokens_details": details}
    cost = 10 * 5 + seen * 10 + 4160 * 40
    if asked.get("stream"):
        return cost, [{"type": "image_generation.completed", "b64_json": "aGk=", "usage": usage}]
    return cost, {"created": 1, "data": [{"b64_json": "aGk="}], "usage": usage}


def _speech(asked):
    """tts-1: $15 for a million characters."""
    return 15 * len(asked["input"]), b"\xff\xf3sound"


def _transcription(asked):
    """whisper-1: $0.006 a minute."""
    with wave.open(io.BytesIO(asked["file"])) as audio:
        seconds = audio.getnframes() // audio.getframerate()
    return 100 * seconds, {"text": "Hi", "usage": {"type": "duration", "seconds": seconds}}


def _gemini_embeddings(asked):
    """gemini-embedding-2: $0.20."""
    return 1, {"embeddings": [{"values": [0.5]}], "usageMetadata": {"promptTokenCount": 5}}


def _gemini_media(asked):
    """gemini-2.5-flash-image: $0.30, $2.50 for text and $30 for images. Its speech model: $0.50 and $10."""
    kind = asked["generationConfig"]["responseModalities"][-1]
    text = 10 if kind == "IMAGE" else 0
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 1290 + text}
    usage["candidatesTokensDetails"] = [{"modality": kind, "tokenCount": 1290}]
    candidate = {"content": {"parts": [{"inlineData": {"data": "aGk="}}]}, "finishReason": "STOP"}
    cost = 3 + 25 + 1290 * 30 if kind == "IMAGE" else 5 + 1290 * 10
    return cost, {"candidates": [candidate], "usageMetadata": usage}


def _interaction(asked):
    """gemini-3-flash-preview: $0.50 and $3."""
    usage = {"total_input_tokens": 10, "total_output_tokens": 20, "total_thought_tokens": 30}
    whole = {"id": "v1_1", "status": "completed", "steps": [], "usage": usage}
    events = [{"event_type": "interaction.completed", "interaction": whole}]
    return 5 + 50 * 3, events if asked.get("stream") else whole


def _completions(asked):
    if "messages" not in asked:
        return _completion(asked)
    usage = {
        "prompt_tokens": 10,
        "completion_tokens": 20,
        "total_tokens": 60,
    }  # Gemini's, with 30 of thought.
    return 5 + 50 * 3, {"choices": [{"finish_reason": "stop", "message": {"content": "Hi"}}], "usage": usage}


ROUTES = {
    "completions": _completions,
    "compact": _compaction,
    "generations": _image,
    "edits": _image,
    "speech": _speech,
    "transcriptions": _transcription,
    "batchEmbedContents": _gemini_embeddings,
    "generateContent": _gemini_media,
    "interactions": _interaction,
    "context": lambda asked: (5_000, {}),
}

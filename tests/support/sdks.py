"""The official Python SDKs on their default retries, each as a function from a prompt to the reply's text."""

import contextlib
from dataclasses import dataclass, field

from .fake_provider import TEST_MODEL

SDKS = ("anthropic", "openai-chat", "openai-responses", "gemini")


@dataclass
class Sdk:
    name: str
    url: str
    key: str
    sent: list = field(default_factory=list)  # every HTTP request, retries included

    def ask(self, prompt="Hello"):
        return self._run(prompt, stream=False)

    def stream(self, prompt="Hello", on_text=lambda: None):
        return self._run(prompt, stream=True, on_text=on_text)

    def _run(self, prompt, stream, on_text=lambda: None):
        speak = {
            "anthropic": _anthropic,
            "openai-chat": _chat,
            "openai-responses": _responses,
            "gemini": _gemini,
        }
        hooks = {"event_hooks": {"request": [self.sent.append]}, "trust_env": False}
        text = ""
        with contextlib.closing(speak[self.name](self, hooks, prompt, stream)) as pieces:
            for piece in filter(None, pieces):
                text += piece
                on_text()
        return text

    @property
    def error(self):
        """The exception that this SDK raises for an error from its API."""
        if self.name == "anthropic":
            from anthropic import APIError
        elif self.name == "gemini":
            from google.genai.errors import APIError
        else:
            from openai import APIError
        return APIError


# The SDKs take seconds to import, so only the tests that use them do.


def _anthropic(sdk, hooks, prompt, stream):
    import anthropic

    transport = anthropic.DefaultHttpxClient(**hooks)
    with anthropic.Anthropic(
        base_url=f"{sdk.url}/anthropic", api_key=sdk.key, http_client=transport
    ) as client:
        request = {"model": TEST_MODEL, "max_tokens": 4096, "messages": [{"role": "user", "content": prompt}]}
        if stream:
            with client.messages.stream(**request) as events:
                yield from events.text_stream
        else:
            yield client.messages.create(**request).content[0].text


def _openai(sdk, hooks):
    import openai

    transport = openai.DefaultHttpxClient(**hooks)
    return openai.OpenAI(base_url=f"{sdk.url}/openai/v1", api_key=sdk.key, http_client=transport)


def _chat(sdk, hooks, prompt, stream):
    with _openai(sdk, hooks) as client:
        messages = [{"role": "user", "content": prompt}]
        reply = client.chat.completions.create(model=TEST_MODEL, messages=messages, stream=stream)
        if stream:
            yield from (chunk.choices[0].delta.content for chunk in reply)
        else:
            yield reply.choices[0].message.content


def _responses(sdk, hooks, prompt, stream):
    with _openai(sdk, hooks) as client:
        reply = client.responses.create(model=TEST_MODEL, input=prompt, stream=stream)
        if stream:
            yield from (event.delta for event in reply if event.type == "response.output_text.delta")
        else:
            yield reply.output_text


def _gemini(sdk, hooks, prompt, stream):
    from google import genai

    options = {"base_url": f"{sdk.url}/gemini", "client_args": hooks}
    with genai.Client(api_key=sdk.key, vertexai=False, http_options=options) as client:
        if stream:
            chunks = client.models.generate_content_stream(model=TEST_MODEL, contents=prompt)
            yield from (chunk.text for chunk in chunks)
        else:
            yield client.models.generate_content(model=TEST_MODEL, contents=prompt).text

"""The official SDKs' clients for Vertex AI and Azure, on their default retries.

Each is given its credential, so none looks for a login or a metadata service.
"""

import contextlib
from dataclasses import dataclass, field

from .fake_clouds import ENTRA_TOKEN, GOOGLE_TOKEN, PROJECT

CLAUDE, GEMINI = "claude-sonnet-4-6", "gemini-3.1-pro-preview"


@dataclass
class CloudSdk:
    name: str
    url: str
    key: str
    token: str = GOOGLE_TOKEN
    sent: list = field(default_factory=list)  # every HTTP request, retries included

    def ask(self, stream=False, on_text=lambda: None):
        text = ""
        with contextlib.closing(CLIENTS[self.name](self, stream)) as pieces:
            for piece in filter(None, pieces):
                text += piece
                on_text()
        return text

    @property
    def cloud(self):
        return self.name.partition("-")[0]

    @property
    def hooks(self):
        return {"event_hooks": {"request": [self.sent.append]}, "trust_env": False}

    @property
    def key_header(self):
        return {"X-Brake-Key": self.key}


def _claude(client, stream):
    request = {"model": CLAUDE, "max_tokens": 4096, "messages": [{"role": "user", "content": "Hello"}]}
    with client:
        if stream:
            with client.messages.stream(**request) as events:
                yield from events.text_stream
        else:
            yield client.messages.create(**request).content[0].text


def _vertex_claude(sdk, stream):
    import anthropic

    client = anthropic.AnthropicVertex(
        base_url=f"{sdk.url}/vertex/v1",
        project_id=PROJECT,
        region="us-east5",
        access_token=sdk.token,
        default_headers=sdk.key_header,
        http_client=anthropic.DefaultHttpxClient(**sdk.hooks),
    )
    return _claude(client, stream)


def _azure_claude(sdk, stream):
    import anthropic

    transport = anthropic.DefaultHttpxClient(**sdk.hooks)
    url = f"{sdk.url}/azure/anthropic"
    return _claude(anthropic.AnthropicFoundry(base_url=url, api_key=sdk.key, http_client=transport), stream)


def _gemini(sdk, stream, prefix, **login):
    from google import genai

    options = {"base_url": f"{sdk.url}/{prefix}", "client_args": sdk.hooks}
    with genai.Client(vertexai=True, http_options=options, **login) as client:
        if stream:
            yield from (
                each.text for each in client.models.generate_content_stream(model=GEMINI, contents="Hi")
            )
        else:
            yield client.models.generate_content(model=GEMINI, contents="Hi").text


def _vertex_gemini(sdk, stream):
    from google.oauth2.credentials import Credentials

    login = {"credentials": Credentials(sdk.token), "project": PROJECT, "location": "global"}
    return _gemini(sdk, stream, f"vertex/{sdk.key}.googleapis.com", **login)


def _vertex_gemini_by_key(sdk, stream):
    return _gemini(sdk, stream, "gemini", api_key=sdk.key)


def _openai(sdk, kind, **options):
    import openai

    return getattr(openai, kind)(http_client=openai.DefaultHttpxClient(**sdk.hooks), **options)


def _chat(client, model, stream):
    with client:
        messages = [{"role": "user", "content": "Hello"}]
        reply = client.chat.completions.create(model=model, messages=messages, stream=stream)
        if stream:
            yield from (chunk.choices[0].delta.content for chunk in reply)
        else:
            yield reply.choices[0].message.content


def _vertex_chat(sdk, stream):
    url = f"{sdk.url}/vertex/v1/projects/{PROJECT}/locations/global/endpoints/openapi"
    client = _openai(sdk, "OpenAI", base_url=url, api_key=sdk.token, default_headers=sdk.key_header)
    return _chat(client, f"google/{GEMINI}", stream)


def _classic(sdk, **login):
    return _openai(sdk, "AzureOpenAI", azure_endpoint=f"{sdk.url}/azure", api_version="2025-04-01", **login)


def _azure_classic(sdk, stream):
    return _chat(_classic(sdk, api_key=sdk.key), "eu-chat", stream)


def _azure_v1(sdk, stream):
    client = _openai(sdk, "OpenAI", base_url=f"{sdk.url}/azure/openai/v1", api_key=sdk.key)
    return _chat(client, "gpt-5.5", stream)


def _azure_responses_by_entra(sdk, stream):
    with _classic(sdk, azure_ad_token=ENTRA_TOKEN, default_headers=sdk.key_header) as client:
        reply = client.responses.create(model="prod-chat", input="Hello", stream=stream)
        if stream:
            yield from (event.delta for event in reply if event.type == "response.output_text.delta")
        else:
            yield reply.output_text


CLIENTS = {
    "vertex-claude": _vertex_claude,
    "vertex-gemini": _vertex_gemini,
    "vertex-gemini-by-key": _vertex_gemini_by_key,
    "vertex-chat": _vertex_chat,
    "azure-claude": _azure_claude,
    "azure-classic": _azure_classic,
    "azure-v1": _azure_v1,
    "azure-responses-by-entra": _azure_responses_by_entra,
}

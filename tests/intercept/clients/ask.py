"""`ask.py CLIENT` calls a provider by its real address, with a key of its own, until it is refused.

It prints each reply on a line, and then the error. Every second call of an SDK is a stream.
"""

import gc
import json
import os
import subprocess
import sys
from functools import partial

KEY = "made-up-own-key"
MODEL = "test-model"
OPENAI, GROQ = "https://api.openai.com/v1", "https://api.groq.com"
CHAT = f"{OPENAI}/chat/completions"
HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
MOST_CALLS = 6


def request(prompt, model=MODEL):
    return {"model": model, "max_tokens": 1000, "messages": [{"role": "user", "content": prompt}]}


def text_of(body):
    if "error" in body:
        raise RuntimeError(body["error"]["message"])
    return body["choices"][0]["message"]["content"]


def chat(create, stream, **fields):
    if stream:
        chunks = (getattr(each, "data", each) for each in create(**fields))
        return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)
    return create(**fields).choices[0].message.content


def curl(prompt, _stream):
    headers = [f"-H{name}: {value}" for name, value in HEADERS.items()]
    command = ["curl", "-sS", CHAT, *headers, "-d", json.dumps(request(prompt))]
    return text_of(json.loads(subprocess.check_output(command)))


def requests(prompt, _stream):
    import requests

    return text_of(requests.post(CHAT, json=request(prompt), headers=HEADERS).json())


def httpx(prompt, offer_http2):
    import httpx

    with httpx.Client(http2=offer_http2, timeout=None) as client:
        return text_of(client.post(CHAT, json=request(prompt), headers=HEADERS).json())


def groq(prompt, stream):
    from groq import Groq

    create = Groq(api_key=KEY, base_url=GROQ).chat.completions.create
    return chat(partial(create, stream=stream), stream, **request(prompt))


def mistral(prompt, stream):
    from mistralai.client import Mistral

    with Mistral(api_key=KEY, server_url="https://api.mistral.ai") as client:
        create = client.chat.stream if stream else client.chat.complete
        return chat(create, stream, **request(prompt))


def litellm(prompt, stream):
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"
    import litellm

    litellm.suppress_debug_info = True
    name, url = ("anthropic", "https://api.anthropic.com") if stream else ("openai", OPENAI)
    create = partial(litellm.completion, api_key=KEY, api_base=url, stream=stream)
    return chat(create, stream, **request(prompt, f"{name}/{MODEL}"))


def langchain(prompt, stream):
    from langchain_groq import ChatGroq
    from langchain_openai import ChatOpenAI

    options = {"model": MODEL, "api_key": KEY, "max_tokens": 1000}
    model = ChatOpenAI(base_url=OPENAI, **options).with_fallbacks([ChatGroq(base_url=GROQ, **options)])
    return "".join(each.text for each in model.stream(prompt)) if stream else model.invoke(prompt).text


def boto3(prompt, stream):
    import boto3

    client = boto3.client(
        "bedrock-runtime",
        region_name="us-east-1",
        endpoint_url="https://bedrock-runtime.us-east-1.amazonaws.com",
        aws_access_key_id="AKIAMADEUPOWNKEY0000",
        aws_secret_access_key=KEY,
    )
    fields = {
        "modelId": "global.anthropic.claude-sonnet-4-6",
        "messages": [{"role": "user", "content": [{"text": prompt}]}],
        "inferenceConfig": {"maxTokens": 1000},
    }
    if not stream:
        return client.converse(**fields)["output"]["message"]["content"][0]["text"]
    deltas = (event.get("contentBlockDelta") for event in client.converse_stream(**fields)["stream"])
    return "".join(each["delta"]["text"] for each in deltas if each)


if __name__ == "__main__":
    gc.disable()  # Importing an SDK is quicker so.
    try:
        for number in range(MOST_CALLS):
            print(globals()[sys.argv[1]](f"Question {number}", number % 2 == 1))
    except Exception as error:
        print(f"{type(error).__name__}: {error}")

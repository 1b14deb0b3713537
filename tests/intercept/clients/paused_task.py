"""A task of six steps: a whole reply and a stream from each official SDK.

With the argument `hard-coded` it names the providers' own hosts, and with `no-retries` it never retries.
"""

import sys

import anthropic
import openai
from google import genai

MODEL, LIMIT = "test-model", 1000
RETRIES = 0 if "no-retries" in sys.argv else 2


def address(url):
    return url if "hard-coded" in sys.argv else None


def prompt(text):
    return [{"role": "user", "content": text}]


claude = anthropic.Anthropic(base_url=address("https://api.anthropic.com"), max_retries=RETRIES)
print(claude.messages.create(model=MODEL, max_tokens=LIMIT, messages=prompt("Step 1")).content[0].text)
with claude.messages.stream(model=MODEL, max_tokens=LIMIT, messages=prompt("Step 2")) as stream:
    print("".join(stream.text_stream))

gpt = openai.OpenAI(base_url=address("https://api.openai.com/v1"), max_retries=RETRIES)
events = gpt.responses.create(model=MODEL, max_output_tokens=LIMIT, input="Step 3", stream=True)
print("".join(event.delta for event in events if event.type == "response.output_text.delta"))
reply = gpt.chat.completions.create(model=MODEL, max_completion_tokens=LIMIT, messages=prompt("Step 4"))
print(reply.choices[0].message.content)

options = {"base_url": address("https://generativelanguage.googleapis.com")}
gemini = genai.Client(http_options=options | {"retry_options": {"attempts": 1 + RETRIES}})
config = {"max_output_tokens": LIMIT}
print(gemini.models.generate_content(model=MODEL, contents="Step 5", config=config).text)
chunks = gemini.models.generate_content_stream(model=MODEL, contents="Step 6", config=config)
print("".join(chunk.text or "" for chunk in chunks))

"""An app that uses more than chat runs through Brake with the official SDKs, and pays what it is billed."""

import io
import shlex

import anthropic
import openai
import pytest
from google import genai

from tests.routes.fake_app import REAL_KEY, wav
from tests.support.client import bearer, post

FLASH = "gemini-3-flash-preview"
PICTURE = {"model": "gpt-image-1", "prompt": "An otter", "quality": "high", "size": "1024x1024"}


def openai_client(account, path="/openai/v1"):
    http = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=account.server.url + path, api_key=account.token, http_client=http)


def anthropic_client(account, path="/anthropic"):
    http = anthropic.DefaultHttpxClient(trust_env=False)
    return anthropic.Anthropic(base_url=account.server.url + path, api_key=account.token, http_client=http)


def gemini_client(account):
    options = {
        "base_url": f"{account.server.url}/gemini",
        "api_version": "v1beta",
        "client_args": {"trust_env": False},
    }
    return genai.Client(vertexai=False, api_key=account.token, http_options=options)


def test_reads_deletes_and_uploads_pass_at_a_spent_cap(capped, app):
    account, data = capped("0"), bytes(range(256)) * 40
    with openai_client(account) as client:
        client.files.create(file=("a.bin", data), purpose="user_data")
        client.vector_stores.list()
        client.batches.list()
        client.batches.cancel("batch_1")
        client.files.delete("file-1")
        client.moderations.create(input="Hi")
    with anthropic_client(account) as client:
        client.beta.files.upload(file=("a.bin", data))
        client.messages.batches.list()
    with gemini_client(account) as client:
        uploaded = client.files.upload(file=io.BytesIO(data), config={"mime_type": "audio/wav"})
        client.files.delete(name=uploaded.name)
    assert [f"{seen.method} {seen.path.partition('?')[0]}" for seen in app.requests] == [
        *("POST /v1/files", "GET /v1/vector_stores", "GET /v1/batches", "POST /v1/batches/batch_1/cancel"),
        *("DELETE /v1/files/file-1", "POST /v1/moderations", "POST /v1/files", "GET /v1/messages/batches"),
        *("POST /upload/v1beta/files", "POST /upload/v1beta/files", "DELETE /v1beta/files/1"),
    ]
    assert sum(data in seen.body for seen in app.requests) == 3
    assert not any(account.token in f"{seen.path} {seen.headers}" for seen in app.requests)
    assert account.rows() == []


def test_an_upload_link_holds_no_key_and_serves_only_its_own_chunks(capped, app):
    account, path = capped("1"), "/gemini/upload/v1beta/files"
    start, chunk = ({"X-Goog-Upload-Command": command} for command in ("start", "upload, finalize"))
    begun = post(account.server.url, path, {}, start | bearer(account.token))
    link = f"{path}?upload_id=7&upload_protocol=resumable"
    assert begun.headers["X-Goog-Upload-URL"] == account.server.url + link
    tries = [
        (link, chunk),
        (link, start),
        (f"{path}?upload_id=8", chunk),
        ("/gemini/v1beta/files?upload_id=7", chunk),
    ]
    assert [post(account.server.url, to, b"a", headers).status for to, headers in tries] == [
        200,
        401,
        401,
        401,
    ]


def test_openai_text_images_speech_and_transcription_are_charged_as_billed(capped, app):
    account = capped("5")
    with openai_client(account) as client:
        client.completions.create(model="gpt-3.5-turbo-instruct", prompt=["a", "b"])
        chunks = list(client.completions.create(model="gpt-3.5-turbo-instruct", prompt=["a"], stream=True))
        assert [chunk.choices[0].text for chunk in chunks] == ["Hi"]
        client.images.generate(**PICTURE)
        assert len(list(client.images.generate(**PICTURE, stream=True))) == 1
        client.images.edit(**PICTURE, image=("a.png", b"\x89PNG\r\n"))
        assert (
            client.audio.speech.create(model="tts-1", voice="nova", input="Héllo").read() == b"\xff\xf3sound"
        )
        assert client.audio.transcriptions.create(model="whisper-1", file=("a.wav", wav(7))).text == "Hi"
    rows = account.rows()
    assert (len(rows), account.spent()) == (7, app.bill)
    assert not any(row["estimated"] for row in rows)


def test_compaction_gemini_and_brave_are_charged_as_billed(capped, app):
    account = capped("2")
    with openai_client(account) as client:
        client.responses.compact(model="gpt-4.1", input="Hi")
    with openai_client(account, "/gemini/v1beta/openai") as client:
        client.chat.completions.create(model=FLASH, messages=[{"role": "user", "content": "Hi"}])
    with gemini_client(account) as client:
        client.models.embed_content(model="gemini-embedding-2", contents="Hi")
        client.interactions.create(model=FLASH, input="Hi")
        assert len(list(client.interactions.create(model=FLASH, input="Hi", stream=True))) == 1
        for model, kind in (("gemini-2.5-flash-image", "IMAGE"), ("gemini-2.5-flash-preview-tts", "AUDIO")):
            client.models.generate_content(model=model, contents="Hi", config={"response_modalities": [kind]})
    context = post(
        account.server.url, "/brave/res/v1/llm/context", {"q": "otters"}, {"X-Brake-Key": account.token}
    )
    rows = account.rows()
    assert (context.status, len(rows), account.spent()) == (200, 8, app.bill)
    assert not any(row["estimated"] for row in rows)


def test_images_stop_at_the_cap_with_no_retry(capped, app):
    account = capped("0.50")
    with openai_client(account) as client, pytest.raises(openai.APIStatusError, match="Spend cap reached"):
        for number in range(4):
            client.images.generate(**PICTURE | {"prompt": f"Otter {number}"})
    assert len(app.requests) >= 2
    assert account.spent() == app.bill <= 500_000


def test_the_command_in_a_refusal_lets_the_route_run_at_its_price(capped, app):
    account = capped("5")

    def resume(job):
        return post(
            account.server.url, f"/openai/v1/fine_tuning/jobs/{job}/resume", {}, bearer(account.token)
        )

    refused = resume("ftjob-1")
    assert (refused.status, refused.json["type"], app.requests) == (402, "unpriced_route", [])
    words = shlex.split(refused.json["detail"].partition(": brake ")[2])
    said = account.brake.ok(*words[:-1], "2")
    assert "POST /v1/fine_tuning/jobs/*/resume on openai now counts as $2.00" in said
    assert [resume(f"ftjob-{number}").status for number in (2, 3, 4)] == [200, 200, 402]
    assert [(row["costMicros"], row["estimated"]) for row in account.rows()] == [(2_000_000, True)] * 2
    listed = {"provider": "openai", "method": "POST", "path": words[4], "costMicros": 2_000_000}
    assert account.brake.json("prices", "resume")["routes"] == [listed]
    assert REAL_KEY in app.requests[0].headers["Authorization"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("opnai POST /v1/batches --usd 1", "there is no opnai"),
        ("openai POST https://api.openai.com/v1/batches --usd 1", "the path alone"),
        ("openai POST /openai/v1/batches --usd 1", "without /openai"),
        ("openai POST /v1/moderations --usd 1", "would not be used"),
        ("openai POST /v1/batches --usd five", "five"),
    ],
)
def test_a_route_price_that_could_never_apply_is_refused(running, words, cause):
    result = running[1].run("prices", "route", *words.split())
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_prices_shows_what_is_not_billed_by_the_token(running):
    (row,) = running[1].json("prices", "whisper-1")["media"]
    assert (row["usd"], row["unit"]) == (0.006, "minute of audio")
    assert "million characters" in running[1].ok("prices", "tts-1")


def test_prices_shows_patterns_and_says_which_are_derived(running):
    brake = running[1]
    brake.ok("prices", "set", "ollama/*", "--input", "1", "--output", "2")
    (row,) = brake.json("prices", "ollama/llama3")["items"]
    assert (row["inputUsd"], row["source"]) == (1, "settings")
    assert "derived from anthropic/claude-opus-5-6" in brake.ok("prices", "bedrock/claude-opus-5-6")

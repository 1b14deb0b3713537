"""The holds and charges of the further routes, at their published prices."""

import json
import random
import struct

import pytest

from brake.core.errors import BrakeError
from brake.formats.media.durations import seconds_of
from tests.providers.calls import event, nanos, relay, send, sent, settle
from tests.routes.fake_app import wav

FORM = [("content-type", 'multipart/form-data; boundary="b"')]
MP3_FRAME = b"\xff\xfb\x90\x00" + bytes(413)  # 128 kbit/s at 44.1 kHz: 26 ms.


def form(*parts):
    head = b'--b\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'
    return b"".join(head % (name.encode(), value) for name, value in parts) + b"--b--\r\n"


def transcribe(model, audio, *more):
    return send(
        "openai", "/v1/audio/transcriptions", form(("model", model), ("file", audio), *more), headers=FORM
    )


def picture(**fields):
    return send("openai", "/v1/images/generations", {"model": "gpt-image-1", "prompt": "Hi"} | fields)


def ogg_page(samples, content=b"", stream=1):
    return b"OggS\0\0" + struct.pack("<qI", samples, stream) + bytes(10) + content


RECORDINGS = [
    (wav(3), 3),
    (b"ID3\4\0\0\0\0\0\2ab" + MP3_FRAME * 380, 10),
    (b"fLaC" + bytes(14) + struct.pack(">Q", 16_000 << 44 | 16_000 * 90), 90),
    (ogg_page(0, b"OpusHead") + ogg_page(48_000 * 61), 61),
    (ogg_page(0, b"OpusHead") + ogg_page(48_000, stream=2), None),
    (b"\0\0\0\x08ftyp\0\0\0\x24moov\0\0\0\x1cmvhd" + bytes(12) + struct.pack(">II", 600, 600 * 45), 45),
    (b"\x1aE\xdf\xa3" + bytes(100), None),
]


@pytest.mark.parametrize(("audio", "seconds"), RECORDINGS, ids=range(len(RECORDINGS)))
def test_a_recording_is_held_at_its_length_or_else_is_open_ended(audio, seconds):
    quoted = transcribe(b"whisper-1", audio)
    assert (seconds_of(audio), quoted.demand.open_ended) == (seconds, seconds is None)
    if seconds:
        charge = settle(quoted, "A plain transcript has no usage.")
        assert (charge.cost, charge.estimated) == (seconds * nanos("0.0001"), True)
        assert quoted.demand.hold(0) == (seconds + 1) * nanos("0.0001")


def test_the_search_for_an_mp4s_header_gives_up_after_a_thousand_boxes():
    start, padding = b"\0\0\0\x08ftyp", b"\0\0\0\x08free"
    header = b"\0\0\0\x24moov\0\0\0\x1cmvhd" + bytes(12) + struct.pack(">II", 600, 600 * 45)
    assert [seconds_of(start + padding * boxes + header) for boxes in (998, 999)] == [45, None]


def test_a_damaged_recording_or_form_is_priced_or_refused():
    chance = random.Random(11)
    for _ in range(300):
        body = bytearray(form(("model", b"whisper-1"), ("file", chance.choice(RECORDINGS)[0][:900])))
        for _ in range(3):
            body[chance.randrange(min(len(body), 190))] = chance.randrange(256)
        try:
            hold = send("openai", "/v1/audio/translations", bytes(body), headers=FORM).demand.hold(0)
        except BrakeError:
            continue
        assert hold > 0


def test_a_form_with_two_models_is_refused():
    with pytest.raises(BrakeError, match="model twice"):
        transcribe(b"whisper-1", wav(1), ("model", b"gpt-4o-transcribe"))


def test_a_transcription_by_the_token_pays_the_audio_rate_for_audio():
    usage = {"input_tokens": 26, "input_token_details": {"audio_tokens": 21}, "output_tokens": 4}
    quoted = transcribe(b"gpt-4o-transcribe", wav(2), ("stream", b"true"))
    meter, _ = relay(quoted, [event({"type": "transcript.text.done", "usage": usage})])
    assert meter.charge().cost == 5 * 2_500 + 21 * 6_000 + 4 * 10_000 <= quoted.demand.hold(0)


@pytest.mark.parametrize(
    ("fields", "tokens", "rate"),
    [
        ({"quality": "low", "size": "1024x1024"}, 272, 40_000),
        ({"n": 3}, 3 * 6_240, 40_000),
        ({"model": "gpt-image-2", "quality": "high", "size": "1024x1024"}, 7_024, 30_000),
    ],
)
def test_images_are_held_a_little_above_their_dearest_bill(fields, tokens, rate):
    quoted = picture(**fields)
    charge = settle(quoted, {"usage": {"input_tokens": 8, "output_tokens": tokens}})
    assert charge.cost == 8 * 5_000 + tokens * rate <= quoted.demand.hold(0) < charge.cost * 1.2
    assert not quoted.demand.open_ended


def test_an_image_whose_tokens_are_not_published_is_open_ended():
    assert picture(model="gpt-image-2.5-flare", quality="max").demand.open_ended
    assert picture(output_format="gif").demand.hold(0) > 9 * 6_240 * 40_000


def test_dall_e_is_charged_by_the_image():
    assert settle(picture(model="dall-e-3", quality="hd", size="1792x1024"), {}).cost == nanos("0.12")


def test_a_media_error_is_free_whatever_its_status():
    error = {"error": {"message": "No."}}
    assert settle(picture(), error, 400).cost == settle(picture(), error).cost == 0
    assert relay(picture(stream=True), [event({"type": "error"} | error)])[0].charge().cost == 0


def test_speech_by_the_token_is_exact_only_in_a_stream_of_events():
    asked = {"model": "gpt-4o-mini-tts", "input": "Hello there"}
    plain, _ = relay(send("openai", "/v1/audio/speech", asked), [b"\xff\xf3"])
    assert plain.charge().estimated
    done = event({"type": "speech.audio.done", "usage": {"input_tokens": 3, "output_tokens": 20}})
    meter, passed = relay(
        send("openai", "/v1/audio/speech", asked | {"stream_format": "sse"}), [done[:9], done[9:]]
    )
    assert (meter.charge().cost, meter.charge().estimated, passed) == (3 * 600 + 20 * 12_000, False, done)


@pytest.mark.parametrize(
    ("prompt", "outputs"), [("a", 2), (["a", "b"], 4), ([1, 2, 3], 2), ([[1], [2], [3]], 6)]
)
def test_each_prompt_of_a_completion_is_held_for_its_own_output(prompt, outputs):
    demand = send("openai", "/v1/completions", {"model": "test", "prompt": prompt, "best_of": 2}).demand
    assert (demand.asked, demand.output_rate) == (16, outputs * 15_000_000)


def test_a_compaction_is_open_ended_and_gets_no_limit():
    quoted = send("openai", "/v1/responses/compact", {"model": "test", "input": "Hi"})
    assert (quoted.demand.open_ended, sent(quoted, 100)) == (True, {"model": "test", "input": "Hi"})


def test_gemini_embeddings_pay_each_kind_at_its_rate_and_are_estimated_without_usage():
    clip = {"content": {"parts": [{"inline_data": {"mime_type": "audio/wav", "data": "aGk="}}]}}
    quoted = send("gemini", "/v1beta/models/gemini-embedding-2:embedContent", clip)
    usage = {"promptTokenCount": 110, "promptTokenDetails": [{"modality": "AUDIO", "tokenCount": 100}]}
    assert settle(quoted, {"usageMetadata": usage}).cost == 10 * 200 + 100 * 6_500 <= quoted.demand.hold(0)

    texts = {"requests": [{"content": {"parts": [{"text": "abc" * 100}]}}] * 2}
    charge = settle(send("gemini", "/v1beta/models/gemini-embedding-001:batchEmbedContents", texts), {})
    assert (charge.cost, charge.estimated) == (200 * 150, True)


def test_a_gemini_embeddings_modalities_may_be_numbers():
    clip = {"content": {"parts": [{"inline_data": {"mime_type": "audio/wav", "data": "aGk="}}]}}
    quoted = send("gemini", "/v1beta/models/gemini-embedding-2:embedContent", clip)
    shares = [{"modality": 1, "tokenCount": 10}, {"modality": 4, "tokenCount": 100}]
    charge = settle(quoted, {"usageMetadata": {"promptTokenCount": 110, "promptTokensDetails": shares}})
    assert (charge.cost, charge.estimated) == (10 * 200 + 100 * 6_500, False)


def test_an_interaction_is_fitted_and_pays_for_its_searches():
    asked = {"model": "gemini-3-flash-preview", "input": "Hi", "tools": [{"type": "google_search"}]}
    quoted = send("gemini", "/v1beta/interactions", asked)
    assert (quoted.demand.open_ended, sent(quoted, 99)["generation_config"]) == (
        True,
        {"max_output_tokens": 99},
    )
    usage = {"total_input_tokens": 10, "grounding_tool_count": [{"type": "google_search", "count": 2}]}
    assert settle(quoted, {"usage": usage}).cost == 10 * 500 + nanos("0.028")


@pytest.mark.parametrize("model", ["gemini-2.5-flash", "models/gemini-2.5-flash"])
def test_an_interaction_before_gemini_3_pays_for_one_search_however_its_model_is_written(model):
    asked = {"model": model, "input": "Hi", "tools": [{"type": "google_search"}]}
    usage = {"total_input_tokens": 10, "grounding_tool_count": [{"type": "google_search", "count": 3}]}
    charge = settle(send("gemini", "/v1beta/interactions", asked), {"usage": usage})
    assert charge.cost == 10 * 300 + nanos("0.035")


def test_an_interaction_shows_its_repeated_tool_calls():
    steps = []
    for id in "ab":
        steps.append({"type": "function_call", "id": id, "name": "ls", "arguments": {"path": "."}})
        steps.append({"type": "function_result", "call_id": id, "result": "a.txt"})
    body = json.dumps({"model": "test", "input": steps}).encode()
    newest, oldest = send("gemini", "/v1beta/interactions", body).tool_steps()
    assert newest == oldest

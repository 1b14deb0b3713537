"""The length of a recording, from its container. Nothing is decoded."""

import struct

from brake.core.money import ceil_div

_MP3_KBPS = {
    True: (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
    False: (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
}
"""By whether the frame is MPEG-1."""
_MP3_HERTZ = (44_100, 48_000, 32_000, 0)
_LEAST_MP3_BYTES_PER_MS = 1
_MOST_MP3_FRAMES = 200_000  # Over an hour. The rest is reckoned from the frames that were read.
_MOST_MP4_BOXES = 1_000  # A real file has a few before its header.


def seconds_of(audio: bytes) -> int | None:
    """Rounded up. None for a format that is not known, or a file that doesn't say."""
    try:
        if audio.startswith(b"RIFF"):
            return _wav(audio) or None
        if audio.startswith(b"fLaC"):
            return _flac(audio) or None
        if audio.startswith(b"OggS"):
            return _ogg(audio) or None
        return (_mp4(audio) if audio[4:8] == b"ftyp" else _mp3(audio)) or None
    except (struct.error, ValueError, IndexError, ZeroDivisionError):
        return None


def _wav(audio: bytes) -> int:
    """A file that was written to a pipe has no true size in its header, so its own size is used."""
    (bytes_per_second,) = struct.unpack_from("<I", audio, audio.index(b"fmt ", 12) + 16)
    return ceil_div(len(audio) - audio.index(b"data", 12) - 8, bytes_per_second)


def _flac(audio: bytes) -> int:
    (packed,) = struct.unpack_from(">Q", audio, 18)
    return ceil_div(packed & (2**36 - 1), packed >> 44)


def _ogg(audio: bytes) -> int:
    last = audio.rindex(b"OggS\0")
    if audio[14:18] != audio[last + 14 : last + 18]:
        return 0  # Several streams, one after another.
    (samples,) = struct.unpack_from("<q", audio, last + 6)
    if b"OpusHead" in audio[:64]:
        return ceil_div(max(samples, 0), 48_000)
    (hertz,) = struct.unpack_from("<I", audio, audio.index(b"\x01vorbis", 0, 64) + 12)
    return ceil_div(max(samples, 0), hertz)


def _mp4(audio: bytes) -> int:
    at = 0
    for _ in range(_MOST_MP4_BOXES):
        if audio[at + 4 : at + 8] == b"moov":
            break
        (size,) = struct.unpack_from(">I", audio, at)
        at += max(struct.unpack_from(">Q", audio, at + 8)[0] if size == 1 else size, 8)
        if not size:
            return 0
    else:
        return 0
    if audio.find(b"mvex", at) >= 0:
        return 0  # It is in fragments, which the header doesn't count.
    at = audio.index(b"mvhd", at) + 4
    per_second, length = struct.unpack_from(">20xIQ" if audio[at] else ">12xII", audio, at)
    return ceil_div(length, per_second)


def _mp3(audio: bytes) -> int:
    at = microseconds = 0
    if audio.startswith(b"ID3"):
        at = 10 + sum(byte << shift for byte, shift in zip(audio[6:10], (21, 14, 7, 0), strict=True))
    start = at
    for _ in range(_MOST_MP3_FRAMES):
        if at + 4 > len(audio) or audio[at] != 0xFF or audio[at + 1] & 0xE6 != 0xE2:
            rest = max(len(audio) - at, 0) // _LEAST_MP3_BYTES_PER_MS
            return microseconds and ceil_div(microseconds + rest * 1_000, 10**6)
        version, flags = audio[at + 1] >> 3 & 3, audio[at + 2]
        samples, hertz = 1_152 if version == 3 else 576, _MP3_HERTZ[flags >> 2 & 3] >> min(3 - version, 2)
        if not (kbps := _MP3_KBPS[version == 3][flags >> 4]):
            return 0
        at += samples * kbps * 125 // hertz + (flags >> 1 & 1)
        microseconds += ceil_div(samples * 10**6, hertz)
    return ceil_div(microseconds * (len(audio) - start), (at - start) * 10**6)

"""Other codecs, run through the ffmpeg program at settings that are fair to them."""

import os
import shutil
import subprocess
import tempfile
from contextlib import closing
from typing import IO, Any, NamedTuple

import numpy as np

from rnnadpcm.audio.source import CHUNK_FRAMES
from rnnadpcm.compare.alignment import aligned
from rnnadpcm.compare.metrics import measure_energies
from rnnadpcm.compare.recording import Recording
from rnnadpcm.errors import Error
from rnnadpcm.measures import kbps
from rnnadpcm.runtime.arrays import Doubles
from rnnadpcm.system.inputs import file_errors

G726_HZ, G726_KBPS = 8000, (16, 24, 32, 40)
OPUS_HZ = (8000, 12000, 16000, 24000, 48000)
OPUS_KBPS = 6, 256
"""The range of its setting, for each channel."""
_OPUS_TRIES = 4
_NEAR_ENOUGH = 0.02


class Codec(NamedTuple):
    """The options of ffmpeg that code at `rate`, and those that read the result."""

    rate: int
    encoding: str
    container: str
    decoding: str = ""


class Peer(NamedTuple):
    decoded: Recording
    """Aligned with the original. Its `coded_bytes` count the packets alone, with no container."""
    setting: str
    """In words."""


G722 = Codec(16000, "-c:a g722", "g722")


def g726_codec(channel_kbps: int) -> Codec:
    reading = f"-code_size {channel_kbps * 1000 // G726_HZ} -sample_rate {G726_HZ}"
    return Codec(G726_HZ, f"-c:a g726 -b:a {channel_kbps}k", "g726", reading)


def have_ffmpeg() -> bool:
    return shutil.which("ffmpeg") is not None


def round_trip(original: Recording, codec: Codec, gain: float = 1) -> Recording:
    """With each channel coded apart. The codec gets the audio times `gain`, which is undone afterwards."""
    return _decode(original, _encode(original, codec, 1, gain), gain)


def g726(original: Recording, wanted_kbps: float, gain: float) -> Peer:
    """At the lowest of its rates that is not under the one wanted, if it has such a rate."""
    setting = next((each for each in G726_KBPS if each * original.channels >= wanted_kbps), G726_KBPS[-1])
    words = f"Standard telephone ADPCM at {setting} kbit/s a channel, its nearest rate at or above ours."
    words = words if setting * original.channels >= wanted_kbps else "Standard telephone ADPCM at its highest rate."
    words += " It works only at 8 kHz, so the audio was resampled." * (original.rate != G726_HZ)
    return Peer(round_trip(original, g726_codec(setting), gain), words)


def opus(original: Recording, wanted_kbps: float, gain: float) -> Peer:
    """Two channels may be a stereo pair or the sides of a call, so they are tried both together and apart."""
    peers = [_opus(original, wanted_kbps, gain, width) for width in ((2, 1) if original.channels == 2 else (1,))]
    peers.sort(key=lambda peer: measure_energies(original, peer.decoded).noise.sum())
    for worse in peers[1:]:
        worse.decoded.close()
    return peers[0]


def _opus(original: Recording, wanted_kbps: float, gain: float, width: int) -> Peer:
    rate = next((each for each in OPUS_HZ if each >= original.rate), OPUS_HZ[-1])

    def excess(coded: _Coded) -> float:
        return kbps(coded.size, original.frames / original.rate) / wanted_kbps - 1

    # Its variable rate strays far from the setting, and jumps where it changes its mode.
    tries: dict[float, _Coded] = {}
    setting = wanted_kbps / original.channels
    while len(tries) < _OPUS_TRIES and (setting := min(max(setting, OPUS_KBPS[0]), OPUS_KBPS[1])) not in tries:
        options = f"-c:a libopus -application audio -compression_level 10 -b:a {round(setting * width * 1000)}"
        # ffmpeg's own decoder gives up to 2 dB more SNR than its wrapper of libopus's.
        tries[setting] = coded = _encode(original, Codec(rate, options, "ogg", "-c:a opus"), width, gain)
        if abs(excess(coded)) < _NEAR_ENOUGH:
            break
        setting /= 1 + excess(coded)
    channels = "" if original.channels == 1 else " as a stereo pair" if width == 2 else " on each channel apart"
    words = f"libopus{channels}, as near to our rate as it goes: variable rate, complexity 10, no DTX."
    return Peer(_decode(original, min(tries.values(), key=lambda coded: abs(excess(coded))), gain), words)


class _Coded(NamedTuple):
    codec: Codec
    files: list[bytes]
    """One for each group of channels."""
    size: int
    """Of their packets."""


def _encode(original: Recording, codec: Codec, width: int, gain: float) -> _Coded:
    """In groups of `width` channels. The temporary files have no names, so not even a kill leaves one behind."""
    files = []
    for first in range(0, original.channels, width):
        with file_errors("temporary file"), tempfile.TemporaryFile() as samples:
            for piece in original.pieces(CHUNK_FRAMES):
                samples.write(np.clip(piece[:, first : first + width] * gain, -1, 1).astype("<f4").tobytes())
            samples.seek(0)
            output = f"-ar {codec.rate} {codec.encoding} -f {codec.container}"
            files.append(_ffmpeg(_raw(original.rate, width), samples, output))
    packets = (_ffmpeg(_reading(codec), file, "-map 0 -c copy -f data") for file in files)
    return _Coded(codec, files, sum(map(len, packets)))


def _decode(original: Recording, coded: _Coded, gain: float) -> Recording:
    groups, width = len(coded.files), original.channels // len(coded.files)
    with file_errors("temporary file"), tempfile.TemporaryFile(buffering=0) as samples:
        for file in coded.files:
            _ffmpeg(_reading(coded.codec), file, _raw(original.rate, width), samples)
        # The groups lie one after another, and are equally long.
        frame_bytes = 4 * width
        frames = samples.seek(0, os.SEEK_END) // (groups * frame_bytes)

        def read(group: int, start: int) -> Doubles:
            samples.seek((group * frames + start) * frame_bytes)
            data = samples.read(min(CHUNK_FRAMES, frames - start) * frame_bytes)
            return np.frombuffer(data, "<f4").reshape(-1, width).astype(np.float64) / gain

        pieces = (
            np.hstack([read(group, start) for group in range(groups)]) for start in range(0, frames, CHUNK_FRAMES)
        )
        with closing(Recording(original.audio, pieces)) as delayed:
            decoded = aligned(original, delayed)
    decoded.coded_bytes = coded.size
    return decoded


def _raw(rate: int, channels: int) -> str:
    return f"-f f32le -ar {rate} -ac {channels}"


def _reading(codec: Codec) -> str:
    return f"-f {codec.container} {codec.decoding}"


def _ffmpeg(reading: str, source: bytes | IO[bytes], writing: str, target: IO[bytes] | None = None) -> bytes:
    """Without a target, the output is returned."""
    command = f"ffmpeg -v error {reading} -i - {writing} -".split()
    given: dict[str, Any] = {"input" if isinstance(source, bytes) else "stdin": source}
    with file_errors("ffmpeg"):
        done = subprocess.run(command, stdout=target or subprocess.PIPE, stderr=subprocess.PIPE, **given)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].strip()
        raise Error(f"ffmpeg failed: {cause or f'status {done.returncode}'}")
    return bytes(done.stdout or b"")

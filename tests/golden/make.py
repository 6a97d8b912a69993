"""Makes the golden streams of format 2 that are missing, and adds their hashes to format2/hashes.txt.

Run it in tests/, as `python -m golden.make`. It needs the programs flac and ffmpeg. Nothing is ever replaced.
The streams of format 1 were made by this script as it stood in release 1.0.0.
"""

import io
import struct
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile
from golden import signals as s
from golden.flac_frames import made_up_file
from golden.verify import FORMAT_2, MODELS, hashes_of, recorded_hashes

import rnnadpcm
from rnnadpcm.audio.reading import RawFormat
from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.encoding import encode_file
from rnnadpcm.files.jobs import Running
from rnnadpcm.format.container.checksums import sealed
from rnnadpcm.format.container.fields import Fields, sized
from rnnadpcm.format.container.header import pack_header
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.format.pcm import Encoding
from rnnadpcm.settings import make_settings
from rnnadpcm.system.inputs import Input

TAGS = {"title": "Grüße, 世界", "artist": "Ada\0Grace", "comment": ""}
CHUNKS = b"LIST\x10\0\0\0INFOINAM\4\0\0\0Hi!\0iXML\6\0\0\0<a></>"


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def audio_file(samples, rate, source="PCM_16", container="WAV", endian="FILE"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, source, endian, container)
    return file.getvalue()


def encoded(data, name, *, piped=False, model="rnn", tags=(), block_frames=None, raw=None, strip=False, **coding):
    source, coded = Pipe(data) if piped else io.BytesIO(data), io.BytesIO()
    source.name = name
    options = EncodeOptions(make_settings(**coding), model, True, raw, dict(tags), block_frames, strip)
    encode_file(source, coded, options, Running(threads=1))
    return coded.getvalue()


def stream(samples, rate, source="PCM_16", **options):
    """Samples alone, coded by way of a WAV file in the `source` format."""
    return encoded(audio_file(samples, rate, source), "a.wav", strip=True, **options)


def archive(data, name, **options):
    return encoded(data, name, lossless=True, **options)


def rebuilt(data, name, **options):
    """So short a file would often be stored, for being smaller so."""
    with mock.patch("rnnadpcm.files.archiving._STORING_BYTES", 1 << 20):
        return archive(data, name, **options)


def exact(samples):
    return rnnadpcm.encode(samples, 8000, lossless=True, verify=True)


def full_band(rate, **options):
    return stream(s.raised(s.wide(1200), rate), rate, **options)


def live(samples, rate=8000, source="PCM_16", latency=20, **options):
    return stream(samples, rate, source, latency=latency, **options)


def with_chunks(wav):
    """Metadata after the samples, where a pipe shows it late."""
    return b"RIFF" + struct.pack("<I", len(wav) - 8 + len(CHUNKS)) + wav[8:] + CHUNKS


def both_zeros():
    """A mu-law WAV file with both of that format's codes for 0."""
    return audio_file(s.narrow(600), 8000, "ULAW")[:-40] + b"\xff\x7f\x7f\xff" * 10


def flac_file(samples, rate, source, *command):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.wav").write_bytes(audio_file(samples, rate, source))
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return Path(folder, "a.flac").read_bytes()


def by_flac(samples, rate, source, *options):
    return flac_file(samples, rate, source, "flac", "--no-padding", *options, "a.wav")


def by_ffmpeg(samples, rate):
    return flac_file(samples, rate, "PCM_16", "ffmpeg", "-i", "a.wav", "-metadata_header_padding", "9", "a.flac")


def in_groups(**options):
    """The index of a stream of many hours, in one of a few blocks."""
    with mock.patch("rnnadpcm.format.container.index.MAX_GROUPS", 4):
        return stream(s.narrow(700), 8000, block_frames=64, **options)


def in_short_records(data, name):
    """A recipe that is cut into records, as a long one is."""
    with mock.patch("rnnadpcm.encoder.source.recipe._RECORD_BYTES", 32):
        return rebuilt(data, name)


def from_a_later_release():
    """With a header field and records that no release knows, of kinds that may be skipped."""
    reader = StreamReader(Input(io.BytesIO(stream(s.narrow(600), 8000, block_frames=256)), "stream"))
    packed = pack_header(reader.header)
    longer = sealed(packed[:5] + sized(Fields(packed[5:], "").sized() + b"~" + sized(b"a field")), 0)
    with mock.patch("rnnadpcm.format.container.writer.pack_header", return_value=longer):
        writer = StreamWriter(reader.header)
    parts = [longer, writer.side(ord("~"), b"first")]
    for block in reader.blocks():
        parts += [writer.block(block.frames, block.payload), writer.side(ord("~"), b"\xb5R after a block")]
    return b"".join([*parts, writer.end(*reader.end[:3])])


def pair(samples):
    return s.channels(samples, s.echoed(samples))


def live_actions():
    """Silence, copies, and a scale that has to start afresh."""
    first = np.concatenate([np.zeros(160), s.narrow(240) / 1e6, s.narrow(320), np.zeros(160), s.narrow(133)])
    return s.channels(first, np.concatenate([first[:560], s.wide(453)]))


RECIPES = {
    # The container
    "empty": lambda: stream(np.zeros(0), 8000),
    "three-frames": lambda: stream(s.narrow(3), 8000, lossless=True),
    "tags-constant-and-copy": lambda: stream(s.every_shortcut(), 8000, tags=TAGS),
    "index": lambda: stream(s.channels(s.narrow(700), s.wide(700)), 8000, block_frames=300),
    "index-in-groups": lambda: in_groups(snr=20),
    "metadata": lambda: encoded(with_chunks(audio_file(s.narrow(400), 8000)), "a.wav"),
    "metadata-in-trailer": lambda: encoded(
        with_chunks(audio_file(np.append(s.narrow(400), np.zeros(200_000)), 8000)), "-", piped=True, tags={"a": "b"}
    ),
    "unknown-records": from_a_later_release,
    # Predicted channels, with each model
    "lossless-8k": lambda: stream(s.narrow(), 8000, lossless=True),
    "lossless-16k": lambda: stream(s.wide(), 16000, lossless=True),
    "lossless-24k": lambda: stream(s.raised(s.wide(700), 24000), 24000, lossless=True),
    "lossless-48k-24-bit": lambda: stream(s.raised(s.wide(500), 48000), 48000, "PCM_24", lossless=True),
    "lossless-restarts": lambda: stream(s.bursts(), 16000, lossless=True),
    "value-set": lambda: stream(s.narrow(), 8000, "ALAW", lossless=True),
    "max-error": lambda: stream(s.narrow(), 8000, max_error=5),
    "snr-8k": lambda: stream(s.narrow(1201), 8000, snr=20),
    "snr-16k": lambda: stream(s.wide(1201), 16000, tune="snr"),
    "snr-48k": lambda: full_band(48000, snr=25),
    "snr-gaps": lambda: stream(s.with_gaps(), 8000, snr=25),
    "fixed-2": lambda: stream(s.narrow(600), 8000, bits=2),
    "fixed-4": lambda: stream(s.wide(600), 16000, bits=4),
    "older-model": lambda: stream(s.wide(600), 16000, model="rnn-16k"),
    "paper": lambda: stream(s.narrow(600), 8000, model="paper"),
    "embedded-model": lambda: stream(s.narrow(), 8000, model=s.custom("rnn2-8k")),
    "strands-lossy": lambda: stream(s.wide(17_001), 16000, quality=2, effort=4),
    "strands-lossless": lambda: stream(s.narrow(16_500) / 64, 8000, lossless=True),
    "strands-three": lambda: stream(
        s.narrow(33_100) + s.noise(33_100, 1e-4), 8000, snr=22, tune="perceptual", model="quick-8k"
    ),
    # Banded channels
    **{f"trellis-{effort}": lambda effort=effort: stream(s.narrow(700), 8000, effort=effort) for effort in range(1, 6)},
    "trellis-unbanded": lambda: stream(s.wide(900), 16000, snr=25, tune="perceptual"),
    "beam-8k": lambda: stream(s.narrow(3000), 8000, bitrate=3),
    "beam-16k": lambda: stream(s.wide(4000), 16000, bitrate=5),
    "beam-snr-8k": lambda: stream(s.narrow(1201), 8000, snr=6),
    "beam-snr-16k": lambda: stream(s.wide(1201), 16000, snr=6),
    "envelope-8k": lambda: stream(s.narrow(1500), 8000, bitrate=10),
    "envelope-16k": lambda: stream(s.wide(2001), 16000, quality=3),
    "envelope-22k-32-bit": lambda: stream(s.raised(s.wide(1000), 22050), 22050, "PCM_32"),
    "envelope-gaps": lambda: stream(s.with_gaps(), 8000),
    "envelope-clipping": lambda: stream(s.clipped(s.narrow()), 8000, quality=2),
    "envelope-exact-segments": lambda: stream(np.append(s.narrow(900) / 64, s.noise(900, 1e-4)), 8000, quality=10),
    "envelope-float-huge": lambda: stream(s.clipped(s.narrow(600)) * 3.4e38, 8000, "FLOAT"),
    "envelope-float-tiny": lambda: stream(s.narrow(600) * 1e-29, 8000, "DOUBLE"),
    "split-32k": lambda: full_band(32000),
    "split-44k": lambda: full_band(44100, quality=6),
    "split-48k": lambda: full_band(48000),
    "split-48k-high": lambda: full_band(48000, quality=8),
    "split-96k": lambda: full_band(96000, quality=7),
    "pause": lambda: stream(s.call(), 8000),
    "pause-alone": lambda: stream(s.call(pause=14000), 8000, block_frames=4096),
    "pause-split": lambda: stream(s.raised(s.call(1600, 12000), 32000), 32000, quality=3),
    # Links and glitches
    "link-lossy": lambda: stream(pair(s.narrow(2100)), 8000),
    "link-lossless": lambda: stream(pair(s.narrow(2200)), 8000, lossless=True),
    "link-gain-float": lambda: stream(
        s.channels(s.narrow(1100), s.narrow(1100) / -2, s.narrow(1100) / -2), 8000, "FLOAT"
    ),
    "glitches": lambda: stream(s.channels(s.with_glitches(s.narrow(600)), s.narrow(600)), 8000, "FLOAT"),
    # Wide blocks
    "wide-int32": lambda: exact(np.int32(s.fine() * 2**31)),
    "wide-float32": lambda: exact(s.with_oddities(np.float32(s.fine()))),
    "wide-float64": lambda: exact(s.with_oddities(s.fine())),
    "wide-gain": lambda: exact(s.narrow(600) * 32768 / 32767 + 0.01),
    "wide-fade": lambda: exact(np.float32(s.fine(1100) * np.logspace(0, -9, 1100))),
    "wide-plain-and-copy": lambda: exact(np.float32(s.channels(s.fine(300), s.narrow(300), s.fine(300)))),
    # Live streams
    "packets-lossy": lambda: live(s.narrow(1001), tags={"title": "live"}),
    "packets-16k": lambda: live(s.wide(960), 16000, latency=10, bitrate=24),
    "packets-lossless": lambda: live(s.narrow(700), lossless=True),
    "packets-value-set": lambda: live(s.narrow(700), source="ULAW", lossless=True),
    "packets-fixed-3": lambda: live(s.narrow(500), latency=5, bits=3),
    "packets-actions": lambda: live(live_actions(), source="FLOAT"),
    "packets-restart": lambda: live(s.narrow(1700), block_frames=640),
    # Source files
    "wav-plain": lambda: rebuilt(audio_file(s.narrow(600), 8000), "a.wav"),
    "wav-plain-odd": lambda: rebuilt(audio_file(s.narrow(601), 8000, "PCM_U8"), "a.wav"),
    "wav-a-law": lambda: rebuilt(audio_file(s.clipped(s.narrow(600)), 8000, "ALAW"), "a.wav"),
    "wav-chunks": lambda: in_short_records(with_chunks(audio_file(s.narrow(600), 8000, container="WAVEX")), "a.wav"),
    "wav-mu-law": lambda: rebuilt(both_zeros(), "a.wav"),
    "wav-float": lambda: rebuilt(audio_file(s.with_oddities(np.float32(s.narrow(400))), 8000, "FLOAT"), "a.wav"),
    "aiff-24-bit": lambda: rebuilt(audio_file(pair(s.narrow(300)), 8000, "PCM_24", "AIFF"), "a.aiff"),
    "flac-5": lambda: rebuilt(by_flac(s.narrow(1300), 8000, "PCM_16", "-5", "-b", "576", "-T", "title=Hi"), "a.flac"),
    "flac-8-stereo": lambda: rebuilt(by_flac(pair(s.wide(700)), 11025, "PCM_24", "-8", "-b", "512"), "a.flac"),
    "flac-ffmpeg": lambda: rebuilt(by_ffmpeg(s.narrow(1300), 8000) + b"TAG" + bytes(125), "a.flac"),
    **{f"flac-made-up-{seed}": lambda seed=seed: rebuilt(made_up_file(seed), "a.flac") for seed in (0, 1, 2, 3)},
    "stored-adpcm": lambda: archive(audio_file(s.narrow(500), 8000, "IMA_ADPCM"), "a.wav", tags={"title": "kept"}),
    "stored-raw": lambda: archive(
        np.random.default_rng(0).bytes(80), "a.raw", raw=RawFormat(Encoding("PCM_16", True), 8000, 1)
    ),
    "stored-not-audio": lambda: archive(b"These bytes are not audio.\n", "notes.txt"),
    # Long enough for an error in the last bit to grow
    "long-speech-8k": lambda: stream(s.narrow(70_000), 8000, quality=3),
    "long-speech-16k": lambda: stream(s.wide(70_000), 16000, quality=3),
    "long-speech-24k": lambda: stream(s.raised(s.wide(40_000), 24000), 24000, quality=2),
    "long-speech-48k": lambda: stream(s.raised(s.wide(24_000), 48000), 48000, snr=20),
    "long-split": lambda: stream(s.raised(s.wide(70_000), 48000), 48000, quality=2),
    "long-quiet-lossless": lambda: stream(s.long_quiet(), 16000, lossless=True),
    "long-quiet-float": lambda: stream(s.long_quiet(), 8000, "FLOAT"),
    "long-packets": lambda: live(s.narrow(67_000), quality=2),
}


def main():
    FORMAT_2.mkdir(exist_ok=True)
    with (FORMAT_2 / "hashes.txt").open("a") as listing:
        recorded = recorded_hashes()
        streams = {FORMAT_2 / f"{name}.rna": recipe for name, recipe in RECIPES.items()}
        for path in [*streams, *sorted(MODELS.iterdir())]:
            if not path.exists():
                path.write_bytes(streams[path]())
                print(f"made {path.name}")
            listing.writelines(
                f"{digest}  {name}\n" for name, digest in hashes_of(path).items() if name not in recorded
            )


if __name__ == "__main__":
    main()

"""Small audio files, made in memory."""

import io
import struct
import subprocess
from pathlib import Path

import numpy as np
import soundfile

SAMPLES = np.random.default_rng(2).integers(-9000, 9000, 1001).astype("<i2")
DATA = SAMPLES.tobytes()


def chunk(ident, body, size=None):
    return struct.pack("<4sI", ident, len(body) if size is None else size) + body + bytes(len(body) % 2)


def riff(*chunks, code=1, channels=1, rate=8000):
    body = b"WAVE" + chunk(b"fmt ", struct.pack("<HHIIHH", code, channels, rate, 0, 2 * channels, 16))
    return chunk(b"RIFF", body + b"".join(chunks))


def sphere(*lines, data=DATA):
    fields = "\n".join(["channel_count -i 1", "sample_rate -i 8000", "sample_n_bytes -i 2", *lines])
    return f"NIST_1A\n   1024\n{fields}\nend_head\n".encode().ljust(1024) + data


def written(samples, container, subtype=None, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, 8000, subtype, format=container, **options)
    return file.getvalue()


TITLE = chunk(b"LIST", b"INFO" + chunk(b"INAM", "Café\0".encode()) + chunk(b"IENG", b"Ada\0"))


def converted(name, *options, samples=SAMPLES, subtype=None):
    """By ffmpeg, into a file of this name."""
    command = ["ffmpeg", "-v", "error", "-y", "-i", "-", *map(str, options), name]
    subprocess.run(command, input=written(samples, "WAV", subtype), check=True)
    return Path(name).read_bytes()

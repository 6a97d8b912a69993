"""Makes the golden streams that are missing, and records their hashes in hashes.txt.

Each line of hashes.txt is a SHA-256 and a name. For a stream it is the hash of its decoded samples, frame by frame, as
little-endian float32. For a file of rnnadpcm/models/ it is the hash of its bytes.

Nothing is ever replaced. The format 1 streams were made from these recipes by release 1.0.0, and cannot be made again.
"""

import hashlib
import io
from pathlib import Path

import numpy as np
import soundfile

import rnnadpcm
from rnnadpcm.audio.reading import open_audio
from rnnadpcm.encoder.stream import Encoder
from rnnadpcm.format.model import Model, choose_model
from rnnadpcm.settings import make_settings
from rnnadpcm.system.inputs import open_input

GOLDEN = Path(__file__).parent
ROOT = GOLDEN.parent.parent
HASHES = GOLDEN / "hashes.txt"


def speech(name, frames):
    """Speech that reaches its loudest sample after a third of the frames."""
    samples = soundfile.read(ROOT / "samples" / name)[0]
    return np.resize(np.roll(samples, frames // 3 - int(np.abs(samples).argmax())), frames)


def narrow(frames=1000):
    return speech("asterisk_itcarlo_01.wav", frames)


def wide(frames=1000):
    return speech("festvoxru_nsh_01.wav", frames)


def noise(frames, level):
    return np.random.default_rng(0).normal(0, level, frames)


def fading_tone(frames, decibels):
    return 0.9 * np.sin(0.3 * np.arange(frames)) * np.logspace(0, -decibels / 20, frames)


def hiss(frames):
    """Near-silence, with no run of zeros long enough to be cut out."""
    return (np.arange(frames) % 50 == 0) / 32768


def clipped(samples):
    return np.clip(8 * samples, -1, 32767 / 32768)


def custom(name):
    model = choose_model(name, 0)
    return Model.from_parameters(model.architecture, {key: 0.9 * value for key, value in model.parameters.items()})


def runaway():
    """A model whose scale, at a fixed rate, grows until the step reaches its limit."""
    model = choose_model("rnn-8k", 0)
    stretching = {"spread": np.full(32, 16), "spread_skip": np.eye(32)[31] * 16, "spread_rate": 0, "bias_rate": 0}
    return Model.from_parameters(model.architecture, model.parameters | stretching)


def stream(samples, rate, source="PCM_16", *, model="rnn", tags=(), block_frames=None, **coding):
    """Samples coded by way of a WAV file in the `source` format."""
    wav, coded = io.BytesIO(), io.BytesIO()
    soundfile.write(wav, samples, rate, source, format="WAV")
    wav.seek(0)
    with (
        open_input(wav) as file,
        open_audio(file) as audio,
    ):
        audio.tags.update(tags)
        Encoder(
            audio, make_settings(**coding), choose_model(model, rate), verify=True, block_frames=block_frames
        ).write(coded)
    return coded.getvalue()


def with_gaps():
    return np.concatenate([np.zeros(100), narrow(400), np.zeros(300), narrow(301) + 0.05, np.zeros(99)])


def every_shortcut():
    return np.stack([narrow(400), np.zeros(400), narrow(400), np.full(400, -0.3), wide(400)], axis=1)


def long_quiet():
    return np.concatenate([narrow(2000), fading_tone(30_000, 110), hiss(30_000), narrow(3000)])


RECIPES = {
    "empty": lambda: stream(np.zeros(0), 8000),
    "three-frames": lambda: stream(narrow(3), 8000, lossless=True),
    "constant-and-copy": lambda: stream(every_shortcut(), 8000, tags={"title": "Grüße, 世界", "artist": ""}),
    "lossless-8k": lambda: stream(narrow(), 8000, lossless=True),
    "lossless-16k": lambda: stream(wide(), 16000, lossless=True),
    "lossless-24-bit": lambda: stream(0.9 * wide(600), 48000, "PCM_24", lossless=True),
    "lossless-8-bit": lambda: stream(narrow(600), 8000, "PCM_U8", lossless=True),
    "lossless-float": lambda: stream(narrow(600) * 2.0**40, 8000, "FLOAT", lossless=True),
    "lossless-noise": lambda: stream(clipped(noise(500, 0.1)), 8000, lossless=True),
    "value-set-mu-law": lambda: stream(narrow(), 8000, "ULAW", lossless=True),
    "value-set-a-law": lambda: stream(narrow(), 8000, "ALAW", lossless=True),
    "max-error": lambda: stream(narrow(), 8000, max_error=5),
    "max-error-24-bit": lambda: stream(0.9 * wide(600), 44100, "PCM_24", max_error=1000),
    "lossy-8k": lambda: stream(narrow(1201), 8000),
    "lossy-8k-snr": lambda: stream(narrow(), 8000, snr=20),
    "lossy-16k": lambda: stream(wide(1201), 16000),
    "lossy-16k-snr": lambda: stream(wide(), 16000, tune="snr"),
    "lossy-exact-segments": lambda: stream(np.append(narrow(900) / 64, noise(900, 1e-4)), 8000, quality=8),
    "lossy-32-bit": lambda: stream(0.9 * wide(600), 22050, "PCM_32"),
    "lossy-float-huge": lambda: stream(clipped(narrow(600)) * 3.4e38, 8000, "FLOAT"),
    "lossy-float-tiny": lambda: stream(narrow(600) * 1e-29, 8000, "DOUBLE"),
    "fixed-2": lambda: stream(narrow(600), 8000, bits=2),
    "fixed-3": lambda: stream(wide(600), 16000, bits=3),
    "fixed-4": lambda: stream(narrow(600), 8000, bits=4),
    "fixed-5": lambda: stream(clipped(narrow(600)), 8000, bits=5),
    "paper-fixed-4": lambda: stream(narrow(), 8000, model="paper", bits=4),
    "paper-lossy": lambda: stream(narrow(), 8000, model="paper"),
    "paper-lossless": lambda: stream(wide(600), 16000, model="paper", lossless=True),
    "custom-rnn": lambda: stream(narrow(), 8000, model=custom("rnn-8k")),
    "custom-paper": lambda: stream(narrow(600), 8000, model=custom("paper"), bits=3),
    "custom-runaway": lambda: stream(narrow(300), 8000, model=runaway(), bits=2),
    "gaps": lambda: stream(with_gaps(), 8000),
    "clipping": lambda: stream(clipped(narrow()), 8000, quality=2),
    "fading-tone": lambda: stream(fading_tone(1500, 110), 8000, quality=8),
    "small-blocks": lambda: stream(np.stack([narrow(600), wide(600)], axis=1), 8000, block_frames=256),
    "long-speech-8k": lambda: stream(narrow(70_000), 8000, quality=3),
    "long-speech-16k": lambda: stream(wide(135_000), 16000, quality=3),
    "long-speech-paper": lambda: stream(narrow(66_000), 8000, model="paper", bits=2),
    "long-silence": lambda: stream(np.concatenate([narrow(), np.zeros(300_000), narrow()]), 8000),
    "long-quiet-lossless": lambda: stream(long_quiet(), 8000, lossless=True),
    "long-quiet-float": lambda: stream(long_quiet(), 16000, "FLOAT"),
    "long-quiet-paper": lambda: stream(long_quiet(), 8000, model="paper"),
}


def main():
    hashes = {name: digest for digest, name in map(str.split, HASHES.read_text().splitlines())}
    made = {f"{name}.rna": recipe() for name, recipe in RECIPES.items() if f"{name}.rna" not in hashes}
    for name, data in made.items():
        with (GOLDEN / name).open("xb") as file:
            file.write(data)
        samples = rnnadpcm.decode(data, dtype="float32")[0]
        hashes[name] = hashlib.sha256(samples.astype("<f4").tobytes()).hexdigest()
        print(f"made {name}")
    for path in (ROOT / "rnnadpcm" / "models").iterdir():
        hashes.setdefault(path.name, hashlib.sha256(path.read_bytes()).hexdigest())
    HASHES.write_text("".join(f"{digest}  {name}\n" for name, digest in sorted(hashes.items())))


if __name__ == "__main__":
    main()

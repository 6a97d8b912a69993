"""Codes ten hours of speech, silence, tones and noise. Fails if a block is far below the rest or memory grows."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

RATE, BLOCK = 8000, 65536
SAMPLES = Path(__file__).parents[1] / "samples"
SPEECH = np.concatenate([soundfile.read(path)[0] for path in sorted(SAMPLES.glob("asterisk*.wav"))])
LEAST_SNR_DB = 12


def stretch(rng):
    """Up to a minute of one kind of sound, at one level."""
    count, gain = rng.integers(3 * RATE, 60 * RATE), 10 ** rng.uniform(-1.5, 0)
    kind = rng.choice(["speech", "silence", "tone", "noise"], p=[0.55, 0.15, 0.15, 0.15])
    if kind == "speech":
        return gain * np.resize(np.roll(SPEECH, rng.integers(len(SPEECH))), count)
    if kind == "tone":
        return 0.5 * gain * np.sin(rng.uniform(0.05, 3) * np.arange(count))
    # Faint noise counts as a pause and is coded coarsely on purpose, so this noise is as loud as loud speech.
    return rng.normal(0, 0.1, count) * (kind == "noise")


def peak_megabytes(*arguments):
    process = subprocess.Popen([sys.executable, "-m", "rnnadpcm", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def run(hours, folder):
    source, stream, back = folder / "in.wav", folder / "out.rna", folder / "back.wav"
    rng = np.random.default_rng(0)
    with soundfile.SoundFile(source, "w", RATE, 1, "PCM_16") as file:
        while file.frames < hours * 3600 * RATE:
            file.write(stretch(rng))
    peaks = peak_megabytes("encode", "-fq", source, stream), peak_megabytes("decode", "-fq", stream, back)
    snrs = []
    for original, decoded in zip(soundfile.blocks(source, BLOCK), soundfile.blocks(back, BLOCK), strict=True):
        if original.any():
            snrs.append(10 * np.log10(np.square(original).sum() / (np.square(original - decoded).sum() + 1e-12)))
        else:
            assert not decoded.any()
    least, low, median = np.percentile(snrs, [0, 1, 50])
    print(f"{hours} h: {peaks[0]:.0f} MB to encode and {peaks[1]:.0f} to decode", end="; ")
    print(f"the blocks' SNR is {least:.1f} dB at least, {low:.1f} at the first percentile, {median:.1f} at the median")
    assert least > LEAST_SNR_DB
    return np.array(peaks)


with tempfile.TemporaryDirectory() as scratch:
    one, ten = run(1, Path(scratch)), run(10, Path(scratch))
    assert (ten < 1.1 * one).all() and (ten < 300).all()

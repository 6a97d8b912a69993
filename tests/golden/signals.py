"""The audio and the models that the golden streams are made of. Full scale is at 1."""

from pathlib import Path

import numpy as np
import soundfile

from rnnadpcm.format.model import Model, choose_model

SAMPLES = Path(__file__).parents[2] / "samples"


def speech(name, frames):
    """Speech that reaches its loudest sample after a third of the frames."""
    samples = soundfile.read(SAMPLES / name)[0]
    return np.resize(np.roll(samples, frames // 3 - int(np.abs(samples).argmax())), frames)


def narrow(frames=1000):
    return speech("asterisk_itcarlo_01.wav", frames)


def wide(frames=1000):
    return speech("festvoxru_nsh_01.wav", frames)


def noise(frames, level, seed=0):
    return np.random.default_rng(seed).normal(0, level, frames)


def raised(samples, rate):
    """Audio at 16 kHz, brought to a higher rate, with a hiss that follows it in the new bands."""
    count = len(samples) * rate // 16000
    smooth = np.fft.irfft(np.fft.rfft(samples), count) * count / len(samples)
    return 0.8 * smooth + np.diff(noise(count + 1, 0.01)) * np.abs(smooth)


def call(words=1200, pause=12000):
    """One side of a call: two words, with a long steady hiss between them."""
    spoken = narrow(words) * np.hanning(words)
    return np.concatenate([spoken, np.zeros(pause), spoken[::-1]]) + noise(2 * words + pause, 6e-5)


def echoed(samples, taps=(0, 0.6, 0, -0.25, 0.1)):
    """What a second microphone hears."""
    return np.convolve(samples, taps)[: len(samples)] + noise(len(samples), 1e-4)


def channels(*columns):
    return np.stack(columns, axis=1)


def fading_tone(frames, decibels):
    return 0.9 * np.sin(0.3 * np.arange(frames)) * np.logspace(0, -decibels / 20, frames)


def hiss(frames):
    """Near-silence, with no run of zeros long enough to be cut out."""
    return (np.arange(frames) % 50 == 0) / 32768


def clipped(samples):
    return np.clip(8 * samples, -1, 32767 / 32768)


def bursts(frames=1200):
    """A loud whistle at half the rate, in bursts. It makes the least-squares filters restart."""
    time = np.arange(frames)
    return (np.where(time % 2, -32000, 32000) * (time % 400 < 200) + (time % 63 == 0)) / 32768


def with_gaps():
    return np.concatenate([np.zeros(100), narrow(400), np.zeros(500), narrow(301) + 0.05, np.zeros(99)])


def every_shortcut():
    return channels(narrow(400), np.zeros(400), narrow(400), np.full(400, -0.3), wide(400))


def long_quiet():
    return np.concatenate([narrow(2000), fading_tone(30_000, 110), hiss(30_000), narrow(3000)])


def with_glitches(samples):
    samples = samples.copy()
    samples[[0, 300, 301]] = 1e9, -3e12, 5e7
    return samples


def fine(frames=600):
    """Speech with every bit of a float64 in use."""
    return 0.7 * narrow(frames) + noise(frames, 2e-5)


def with_oddities(samples):
    info, samples = np.finfo(samples.dtype), samples.copy()
    samples[100:108] = np.nan, np.inf, -np.inf, -0.0, info.smallest_subnormal, -info.tiny / 3, info.max, 1e9
    return samples


def custom(name):
    model = choose_model(name, 0)
    return Model.from_parameters(model.architecture, {key: 0.9 * value for key, value in model.parameters.items()})


def runaway():
    """A model whose scale, at a fixed rate, grows until the step reaches its limit."""
    model = choose_model("rnn-8k", 0)
    stretching = {"spread": np.full(32, 16), "spread_skip": np.eye(32)[31] * 16, "spread_rate": 0, "bias_rate": 0}
    return Model.from_parameters(model.architecture, model.parameters | stretching)

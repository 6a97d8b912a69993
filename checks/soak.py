"""Codes hours of recordings mixed with silence, tones and noise. Fails if any part comes out badly, or memory grows.

Each folder gives one run, from those of its recordings that have its commonest rate and number of channels.
"""

import argparse
import filecmp
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

WINDOW_SECONDS = 8
TELEPHONE_BAND_HZ = 3400
"""SNR is measured under this, since noise stands in for all that is above a split."""
LOUD_DB = -45
"""Under full scale. A fainter window may be all pause, which has no waveform, so only its level is checked."""
LEAST_SNR_DB = 12
MOST_LEVEL_ERROR_DB = 3
MOST_PEAK_RATIO, UNHEARD_PEAK = 4, 2**-10
"""Over the source's peak in the same second, and in its neighbours. A click hardly moves a window's level."""
FAINTEST_DB = -80
"""Under this a window is mostly the rounding to 16 bits."""
SHORT_SHARE = 0.1
"""The long run may take little more memory than one of this share of its length."""
MOST_MEMORY_GROWTH, MOST_MEGABYTES = 1.1, 300


def recordings_in(folder):
    shapes = {}
    for path in sorted([*folder.glob("*.wav"), *folder.glob("*.flac")]):
        info = soundfile.info(path)
        shapes[path] = info.samplerate, info.channels
    rate, channels = statistics.mode(shapes.values())
    return rate, channels, [path for path, shape in shapes.items() if shape == (rate, channels)]


def stretch(rng, rate, channels, recordings):
    """Up to a minute of one kind of sound, at one level."""
    count, gain = rng.integers(3 * rate, 60 * rate), 10 ** rng.uniform(-1, 0)
    kind = rng.choice(["speech", "silence", "tone", "noise"], p=[0.7, 0.1, 0.1, 0.1])
    if kind == "speech":
        samples = soundfile.read(rng.choice(recordings), always_2d=True)[0]
        return gain * samples.take(rng.integers(len(samples)) + np.arange(count), axis=0, mode="wrap")
    if kind == "tone":
        return 0.5 * gain * np.sin(np.outer(np.arange(count), rng.uniform(0.05, 3, channels)))
    # Faint noise counts as a pause, so this noise is as loud as loud speech.
    return rng.normal(0, 0.1, (count, channels)) * (kind == "noise")


def write_source(path, folder, hours):
    rng, (rate, channels, recordings) = np.random.default_rng(0), recordings_in(folder)
    with soundfile.SoundFile(path, "w", rate, channels, "PCM_16", format="RF64") as file:
        while file.frames < hours * 3600 * rate:
            file.write(stretch(rng, rate, channels, recordings))


def run_command(*arguments):
    """Its peak megabytes and its CPU seconds. A process inherits its parent's peak, so a small one starts it."""
    starter = "import os, sys; _, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0); "
    starter += "print(usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime); sys.exit(bool(status))"
    command = [sys.executable, "-c", starter, sys.executable, "-m", "rnnadpcm", *map(os.fspath, arguments)]
    return list(map(float, subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()))


def round_trip(source, *options):
    """The decoded file, and the peak megabytes of the encoder and the decoder."""
    stream, back = source.with_name("out.rna"), source.with_name("back.wav")
    peaks, seconds = np.transpose(
        [run_command("encode", "-fq", *options, source, stream), run_command("decode", "-fq", stream, back)]
    )
    info = soundfile.info(source)
    print(
        f"  {info.duration / 3600:.2f} h, {' '.join(options) or 'default'}:",
        f"{stream.stat().st_size / info.duration / 125:.1f} kbit/s,",
        f"{peaks[0]:.0f} MB to encode and {peaks[1]:.0f} to decode, {seconds.sum():.0f} CPU seconds",
        flush=True,
    )
    return back, peaks


def decibels(power):
    return 10 * np.log10(power + 1e-20)


def telephone_band_power(samples, rate):
    spectrum = np.fft.rfft(samples, axis=0)[: TELEPHONE_BAND_HZ * len(samples) // rate + 1]
    return 2 * np.square(np.abs(spectrum)).sum() / (len(samples) * samples.size)


def peaks_by_second(samples, rate):
    return np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), rate)).reshape(-(-len(samples) // rate), -1)


def clicks(source_peaks, decoded_peaks):
    padded = np.pad(np.concatenate(source_peaks), ((1, 1), (0, 0)))
    nearby = np.maximum.reduce([padded[:-2], padded[1:-1], padded[2:]])
    return np.count_nonzero(np.concatenate(decoded_peaks) > MOST_PEAK_RATIO * nearby + UNHEARD_PEAK)


def check_sound(source, back):
    rate, snrs, level_errors, peaks = soundfile.info(source).samplerate, [], [], []
    windows = (soundfile.blocks(path, WINDOW_SECONDS * rate) for path in (source, back))
    for original, decoded in zip(*windows, strict=True):
        assert original.shape == decoded.shape
        assert original.any() or not decoded.any(), "digital silence came back as sound"
        peaks.append([peaks_by_second(each, rate) for each in (original, decoded)])
        level, decoded_level = (decibels(np.square(each).mean()) for each in (original, decoded))
        if level > FAINTEST_DB:
            level_errors.append(abs(decoded_level - level))
        if (signal := decibels(telephone_band_power(original, rate))) > LOUD_DB:
            snrs.append(signal - decibels(telephone_band_power(original - decoded, rate)))
    click_count = clicks(*zip(*peaks, strict=True))
    assert snrs, "so short a run has no loud window"
    print(
        f"    of {len(level_errors)} windows the level is off by {max(level_errors):.1f} dB at most;",
        f"the {len(snrs)} loud ones have {min(snrs):.1f} dB of SNR or more, and {np.median(snrs):.1f} at the median;",
        f"{click_count} clicks",
        flush=True,
    )
    return min(snrs) > LEAST_SNR_DB and max(level_errors) < MOST_LEVEL_ERROR_DB and not click_count


def soak(folder, hours, source):
    """What went wrong."""
    print("{}: {} Hz, {} channels".format(folder, *recordings_in(folder)), flush=True)
    write_source(source, folder, SHORT_SHARE * hours)
    if not filecmp.cmp(round_trip(source, "--lossless")[0], source, shallow=False):
        yield "the lossless stream gave another file"
    if not check_sound(source, round_trip(source, "--latency", "100")[0]):
        yield "a window of the live stream came out badly"
    short_peaks = round_trip(source)[1]
    write_source(source, folder, hours)
    back, peaks = round_trip(source)
    if not check_sound(source, back):
        yield "a window came out badly"
    if (peaks > np.minimum(MOST_MEMORY_GROWTH * short_peaks, MOST_MEGABYTES)).any():
        yield "memory grew with the length"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "in.wav")
        faults = [f"{each}: {fault}" for each in arguments.folders for fault in soak(each, arguments.hours, source)]
    return "\n".join(faults) or None


if __name__ == "__main__":
    sys.exit(main())

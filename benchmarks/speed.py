"""Our time as a ratio to a peer's in the same run."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import soundfile

from benchmarks import libopus
from benchmarks.tools import BANDS, PYTHON, joined, print_table, race, shell, timed, write_whole_and_cut
from rnnadpcm.runtime.bitcode import BUILT
from rnnadpcm.runtime.building import build
from rnnadpcm.runtime.sources import PACKAGE

LONG_SECONDS = 600
AUDIO = {"8 kHz": (8000, 1, 12), "16 kHz": (16000, 1, 24), "48 kHz": (48000, 1, 27), "calls": (8000, 2, 13)}
"""Rate, channels, and the kbit/s that Opus is given: about what our default takes."""
PAIRS = (
    ("encode", "opusenc"),
    ("encode `--effort 2`", "opusenc"),
    ("encode", "opus_encode"),
    ("encode `--effort 1`", "opus_encode"),
    ("decode", "opusdec"),
    ("decode", "opus_decode"),
    ("encode `--lossless`", "wavpack -hh -x4"),
    ("encode `--lossless`", "flac -8"),
    ("decode lossless", "decode"),
)
SHORT = {"encode": "rnnadpcm encode -f short.wav short.rna", "decode": "rnnadpcm decode -f short.rna back.wav"}
Row = tuple[str, str, str, str, str]


def _row(task: str, ours: float, peer: str, theirs: float, unit: str) -> Row:
    return task, f"{ours:,.0f} {unit}", peer, f"{theirs:,.0f} {unit}", f"{ours / theirs:.2f}"


def _throughput(name: str, files: list[Path], work: Path) -> Iterator[Row]:
    (rate, channels, kbps), samples = AUDIO[name], joined(files, LONG_SECONDS)
    soundfile.write(work / "long.wav", samples, rate)
    commands = {
        "encode `--effort 2`": "rnnadpcm encode -f -j1 --effort 2 long.wav quick.rna",
        "encode": "rnnadpcm encode -f -j1 long.wav long.rna",
        "opusenc": f"opusenc --speech --bitrate {kbps} long.wav long.opus",
        "decode": "rnnadpcm decode -f -j1 long.rna back.wav",
        "opusdec": f"opusdec --no-dither --rate {rate} long.opus back.wav",
    }
    if channels == 1 and rate in BANDS.values():
        commands |= {
            "encode `--effort 1`": "rnnadpcm encode -f -j1 --effort 1 long.wav quick.rna",
            "encode `--lossless`": "rnnadpcm encode -f -j1 --lossless long.wav lossless.rna",
            "decode lossless": "rnnadpcm decode -f -j1 lossless.rna back.wav",
            "wavpack -hh -x4": "wavpack -y -hh -x4 long.wav",
            "flac -8": "flac -f -8 long.wav",
        }
    seconds = {name: times.cpu for name, times in race(commands, work, 2).items()}
    if "flac -8" in seconds:
        seconds["opus_encode"], seconds["opus_decode"] = libopus.round_trip(samples, rate, kbps)[2:]
    for task, peer in PAIRS:
        if task in seconds and peer in seconds:
            yield _row(
                f"{task}, {name}", seconds[task] / samples.size * 1e9, peer, seconds[peer] / samples.size * 1e9, "ns"
            )


def _cores(files: list[Path], work: Path) -> Iterator[Row]:
    rate, samples = soundfile.info(files[0]).samplerate, joined(files, LONG_SECONDS)
    write_whole_and_cut(samples, rate, work / "long.wav", work / "tree", piece_seconds=5)
    for task, command in {
        "encode one file": "encode -f long.wav long.rna",
        "decode one file": "decode -f long.rna back.wav",
        "encode a tree": "encode -f tree coded_tree",
        "decode a tree": "decode -f coded_tree back_tree",
    }.items():
        two, one = (
            times.wall * 1000 for times in race({j: f"rnnadpcm {command} -j{j}" for j in "21"}, work, 2).values()
        )
        yield _row(f"{task}, two cores, wall", two, "one core", one, "ms")
    shell("tar -cf tree.tar tree", work)
    for verb, tars, folders in (
        ("encode", "tree.tar coded.tar", "tree coded_tree"),
        ("decode", "coded.tar back.tar", "coded_tree back_tree"),
    ):
        commands = {names: f"rnnadpcm {verb} -f {names}" for names in (tars, folders)}
        tar, folder = (times.wall * 1000 for times in race(commands, work, 2).values())
        yield _row(f"{verb} a tar, wall", tar, "the same folder", folder, "ms")


def _start_up(files: list[Path], work: Path) -> Iterator[Row]:
    rate = soundfile.info(files[0]).samplerate
    for seconds, imports in (8, "numpy, soundfile, click"), (1, "numba, soundfile, click"):
        soundfile.write(work / "short.wav", joined(files, seconds), rate)
        times = race(SHORT | {"peer": f"{PYTHON} -c 'import {imports}'"}, work, 15)
        for verb in SHORT:
            yield _row(
                f"{verb} {seconds} s, wall",
                times[verb].wall * 1000,
                f"import {imports}",
                times["peer"].wall * 1000,
                "ms",
            )
    # As a wheel has it: an editable install would wait for Numba.
    built = shutil.copytree(PACKAGE, work / "installed" / PACKAGE.name) / BUILT.relative_to(PACKAGE)
    built.mkdir(exist_ok=True)
    build(built)
    for verb, command in SHORT.items():
        cold = timed(f"rm -rf cache; PYTHONPATH=installed RNNADPCM_CACHE=cache {command}", work).wall
        yield f"first {verb} on a machine, wall", f"{cold:.1f} s", "", "", ""


def _layout(path: Path) -> tuple[int, int]:
    info = soundfile.info(path)
    return info.samplerate, info.channels


def report(speech: Path, bands: dict[str, list[Path]], work: Path) -> None:
    def rows() -> Iterator[Row]:
        paths = sorted(path for path in speech.rglob("*") if path.suffix.lower() in (".wav", ".flac"))
        for name, (rate, channels, _) in AUDIO.items():
            if files := [path for path in paths if _layout(path) == (rate, channels)]:
                yield from _throughput(name, files, work)
        yield from _cores(bands[min(bands)], work)
        yield from _start_up(bands[min(bands)], work)

    print_table("Speed", ("Task", "rnnadpcm", "Peer", "Peer's time", "Ratio"), rows())

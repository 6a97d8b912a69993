"""Our time as a ratio to a peer's in the same run."""

from collections.abc import Iterator
from pathlib import Path

import soundfile

from benchmarks import libopus
from benchmarks.tools import BANDS, PYTHON, joined, print_table, shell, timed

LONG_SECONDS = 1200
Row = tuple[str, str, str, str, str]


def _row(task: str, ours: float, peer: str, theirs: float, unit: str) -> Row:
    return task, f"{ours:,.0f} {unit}", peer, f"{theirs:,.0f} {unit}", f"{ours / theirs:.2f}"


def _throughput(band: str, files: list[Path], work: Path) -> Iterator[Row]:
    rate, samples = BANDS[band], joined(files, LONG_SECONDS)
    soundfile.write(work / "long.wav", samples, rate)
    kbps, khz = 1.5e-3 * rate, f"{rate // 1000} kHz"

    def cost(command: str, runs: int = 3) -> float:
        return timed(command, work, runs).cpu / len(samples) * 1e9

    encode = cost("rnnadpcm encode -f -j1 long.wav long.rna")
    decode = cost("rnnadpcm decode -f -j1 long.rna back.wav")
    opusenc = cost(f"opusenc --speech --bitrate {kbps} long.wav long.opus", 2)
    opusdec = cost(f"opusdec --no-dither --rate {rate} long.opus back.wav")
    native = libopus.round_trip(samples, rate, kbps)
    native_encode, native_decode = (seconds / len(samples) * 1e9 for seconds in native[2:])
    yield _row(f"encode, {khz}", encode, "opusenc", opusenc, "ns")
    yield _row(f"encode, {khz}", encode, "libopus", native_encode, "ns")
    yield _row(f"decode, {khz}", decode, "opusdec", opusdec, "ns")
    yield _row(f"decode, {khz}", decode, "libopus", native_decode, "ns")
    if band == "nb":
        quick = cost("rnnadpcm encode -f -j1 --effort 1 long.wav long.rna")
        yield _row(f"encode `--effort 1`, {khz}", quick, "libopus", native_encode, "ns")
        lossless = cost("rnnadpcm encode -f -j1 --lossless long.wav long.rna")
        yield _row(
            f"encode `--lossless`, {khz}", lossless, "wavpack -hh -x4", cost("wavpack -y -hh -x4 long.wav", 2), "ns"
        )
        yield _row(f"encode `--lossless`, {khz}", lossless, "flac -8", cost("flac -f -8 long.wav"), "ns")
        yield _row(
            f"decode lossless, {khz}", cost("rnnadpcm decode -f -j1 long.rna back.wav"), "our lossy", decode, "ns"
        )


def _cores(files: list[Path], work: Path) -> Iterator[Row]:
    rate, samples = soundfile.info(files[0]).samplerate, joined(files, LONG_SECONDS)
    soundfile.write(work / "long.wav", samples, rate)
    (work / "tree").mkdir()
    for number, piece in enumerate(samples.reshape(-1, 5 * rate)):
        soundfile.write(work / "tree" / f"{number}.wav", piece, rate)
    for task, command in {
        "encode one file": "encode -f long.wav long.rna",
        "decode one file": "decode -f long.rna back.wav",
        "encode a tree": "encode -f tree coded_tree",
        "decode a tree": "decode -f coded_tree back_tree",
    }.items():
        two, one = (timed(f"rnnadpcm {command} -j{jobs}", work).wall * 1000 for jobs in (2, 1))
        yield _row(f"{task}, two cores, wall", two, "one core", one, "ms")


def _start_up(files: list[Path], work: Path) -> Iterator[Row]:
    rate = soundfile.info(files[0]).samplerate
    for seconds, imports in (8, "numpy, soundfile, click"), (1, "numba, soundfile, click"):
        soundfile.write(work / "short.wav", joined(files, seconds), rate)
        baseline = timed(f"{PYTHON} -c 'import {imports}'", work, 15).wall * 1000
        for verb, names in ("encode", "short.wav short.rna"), ("decode", "short.rna back.wav"):
            wall = timed(f"rnnadpcm {verb} -f {names}", work, 15).wall * 1000
            yield _row(f"{verb} {seconds} s, wall", wall, f"import {imports}", baseline, "ms")
    for verb, names in ("encode", "short.wav short.rna"), ("decode", "short.rna back.wav"):
        cold = timed(f"rm -rf cache; RNNADPCM_CACHE=cache rnnadpcm {verb} -f {names}", work, 1).wall
        yield f"first {verb} on a machine, wall", f"{cold:.1f} s", "", "", ""


def report(bands: dict[str, list[Path]], work: Path) -> None:
    def rows() -> Iterator[Row]:
        for band, files in bands.items():
            shell(f"rnnadpcm encode -f --verify {band}/{files[0].name} warm.rna", work)
            yield from _throughput(band, files, work)
        yield from _cores(bands[min(bands)], work)
        yield from _start_up(bands[min(bands)], work)

    print_table("Speed", ("Task", "rnnadpcm", "Peer", "Peer's time", "Ratio"), rows())

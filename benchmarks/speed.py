"""CPU time on long audio, beside Opus, FLAC and WavPack in the same run."""

import platform
from pathlib import Path

import numpy as np

from benchmarks import libopus
from benchmarks.judges import Clip
from benchmarks.pages import Figures, table
from benchmarks.speech import MAIN_SETS, Speech, joined, write_whole_and_cut
from benchmarks.tools import OPUS_KBPS, race

LONG_SECONDS, PIECE_SECONDS = 600, 5
ENCODE, DECODE = "rnnadpcm encode -f -j1", "rnnadpcm decode -f -j1"
OPUSENC, OPUSDEC = "opusenc --speech --bitrate {kbps}", "opusdec --no-dither --rate {rate}"
AVX2 = "RNNADPCM_CPU=x86-64-v3"
ON_EVERY_SET = {
    "encode": f"{ENCODE} long.wav long.rna",
    "encode `--effort 2`": f"{ENCODE} --effort 2 long.wav other.rna",
    "opusenc": f"{OPUSENC} long.wav long.opus",
    "decode": f"{DECODE} long.rna back.wav",
    "opusdec": f"{OPUSDEC} long.opus back.wav",
}
ON_X86 = {
    "encode with AVX2": f"{AVX2} {ENCODE} long.wav other.rna",
    "decode with AVX2": f"{AVX2} {DECODE} long.rna back.wav",
}
ON_MAIN_SETS = {
    "encode a tree": f"{ENCODE} tree coded",
    "opusenc on a tree": f"for f in tree/*; do {OPUSENC} $f opus/${{{{f#tree/}}}}.opus || exit; done",
    "decode a tree": f"{DECODE} coded back",
    "opusdec on a tree": f"for f in opus/*; do {OPUSDEC} $f back.wav || exit; done",
    "encode `--lossless`": f"{ENCODE} --lossless long.wav lossless.rna",
    "wavpack -hh -x4": "wavpack -y -hh -x4 long.wav",
    "flac -8": "flac -f -8 long.wav",
    "decode lossless": f"{DECODE} lossless.rna back.wav",
    "flac -d": "flac -f -d long.flac -o back.wav",
    "encode `--effort 1`": f"{ENCODE} --effort 1 long.wav other.rna",
}
HEADLINE_PAIRS = (
    ("encode", "opusenc"),
    ("decode", "opusdec"),
    ("decode", "libopus decode"),
    ("encode `--lossless`", "flac -8"),
    ("decode lossless", "flac -d"),
)
OTHER_PAIRS = (
    ("encode `--effort 2`", "opusenc"),
    ("encode with AVX2", "opusenc"),
    ("decode with AVX2", "opusdec"),
    ("encode a tree", "opusenc on a tree"),
    ("decode a tree", "opusdec on a tree"),
    ("encode", "libopus encode"),
    ("encode `--effort 1`", "libopus encode"),
    ("encode `--lossless`", "wavpack -hh -x4"),
)
Costs = dict[str, dict[str, float]]
"""For each set, each task's nanoseconds a sample."""


def _costs(name: str, clips: list[Clip], work: Path) -> dict[str, float]:
    (samples, rate), kbps = joined(clips, LONG_SECONDS), OPUS_KBPS[name]
    (work / "opus").mkdir(parents=True)
    write_whole_and_cut(samples, rate, work, PIECE_SECONDS)
    tasks = ON_EVERY_SET | (ON_X86 if platform.machine() == "x86_64" else {})
    tasks |= ON_MAIN_SETS if name in MAIN_SETS else {}
    commands = {task: command.format(kbps=kbps, rate=rate) for task, command in tasks.items()}
    seconds = {task: times.cpu for task, times in race(commands, work).items()}
    if name in MAIN_SETS:
        trips = [libopus.round_trip(samples, rate, kbps)[2:] for _ in range(2)]
        seconds["libopus encode"], seconds["libopus decode"] = np.min(trips, axis=0)
    return {task: spent / samples.size * 1e9 for task, spent in seconds.items()}


def _ratios(costs: Costs, pairs: tuple[tuple[str, str], ...]) -> str:
    def cells(ours: str, peer: str) -> list[str]:
        return [f"{own[ours] / own[peer]:.2f}" if ours in own and peer in own else "" for own in costs.values()]

    return table(("Our time over the peer's", *costs), ([" / ".join(pair), *cells(*pair)] for pair in pairs))


def speed(speech: Speech, work: Path) -> Figures:
    costs = {name: _costs(name, speech[name], work / name) for name in OPUS_KBPS if name in speech}
    tasks = costs[MAIN_SETS[0]]
    rows = ([task, *(f"{own[task]:,.0f}" if task in own else "" for own in costs.values())] for task in tasks)
    yield "times", table(("Nanoseconds a sample", *costs), rows)
    yield "headline-speed", _ratios(costs, HEADLINE_PAIRS)
    yield "ratios", _ratios(costs, OTHER_PAIRS)

"""What FLAC files cost beside WAV files, and what samples wider than 24 bits cost beside WavPack."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.tools import print_table, race, shell

FLAC_WRITERS = {
    "flac -5": "flac -s -5 {} -o {}",
    "flac -8": "flac -s -8 {} -o {}",
    "ffmpeg": "ffmpeg -v error -i {} {}",
    "libsndfile": None,
}
TREE_COPIES = 4
"""So that start-up is a small part of the time."""
NOISE = 2e-5
"""A recorder's own noise, 94 dB under full scale, which fills the bits that 16-bit speech lacks."""
WIDE: dict[str, tuple[str, Callable[[np.ndarray, np.ndarray], np.ndarray]]] = {
    "float32, every bit in use": ("FLOAT", lambda _, noisy: np.float32(noisy)),
    "32-bit PCM, every bit in use": ("PCM_32", lambda _, noisy: np.int32(noisy * 2**31)),
    "float32 from 32-bit PCM": ("FLOAT", lambda _, noisy: np.float32(np.rint(noisy * 2**31) / 2**31)),
    "float32, 24-bit PCM times a gain": ("FLOAT", lambda _, noisy: np.float32(np.rint(noisy * 2**23) * 1.2e-7)),
    "float32, 16-bit PCM over 32767": ("FLOAT", lambda clean, _: np.float32(clean * 32768 / 32767)),
}


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _tree(name: str, files: list[Path], work: Path) -> str:
    folder = work / f"tree{name.replace(' ', '')}"
    (folder / "0").mkdir(parents=True)
    for path in files:
        target = folder / "0" / path.with_suffix(".wav" if name == "WAV" else ".flac").name
        if command := FLAC_WRITERS.get(name):
            shell(command.format(path, target), work)
        else:
            soundfile.write(target, *soundfile.read(path, dtype="int16"))
    for copy in range(1, TREE_COPIES):
        shutil.copytree(folder / "0", folder / str(copy))
    return folder.name


def _flac_rows(files: list[Path], work: Path) -> Iterator[tuple[str, ...]]:
    trees = {name: _tree(name, files, work) for name in ("WAV", *FLAC_WRITERS)}
    encode = race({tree: f"rnnadpcm encode -f -j1 --lossless {tree} {tree}-coded" for tree in trees.values()}, work, 3)
    decode = race({tree: f"rnnadpcm decode -f -j1 {tree}-coded {tree}-back" for tree in trees.values()}, work, 3)
    wav = trees.pop("WAV")
    for name, tree in trees.items():
        shell(f"diff -r {tree} {tree}-back", work)
        sizes = (f"{_size(work / f'{tree}-coded') / _size(work / other):.3f}" for other in (tree, f"{wav}-coded"))
        yield name, *sizes, *(f"{times[tree].cpu / times[wav].cpu:.2f}" for times in (encode, decode))


def _wide_rows(files: list[Path], work: Path) -> Iterator[tuple[str, ...]]:
    clean, rate = np.concatenate([soundfile.read(path)[0] for path in files]), soundfile.info(files[0]).samplerate
    noisy = clean / 2 + np.random.default_rng(0).normal(0, NOISE, len(clean))
    for name, (subtype, make) in WIDE.items():
        soundfile.write(work / "wide.wav", make(clean, noisy), rate, subtype)
        shell("rnnadpcm encode -f --lossless --verify wide.wav wide.rna && wavpack -y -hh -x6 wide.wav", work)
        yield name, *(f"{8 * (work / coded).stat().st_size / len(clean):.2f}" for coded in ("wide.rna", "wide.wv"))


def report(files: list[Path], work: Path) -> None:
    heads = "Written by", "Size to FLAC's", "Size to that from WAV", "Encoding time to WAV's", "Decoding time to WAV's"
    print_table("FLAC files", heads, _flac_rows(files, work))
    print_table("Wide samples, bits a sample", ("Samples", "rnnadpcm", "wavpack -hh -x6"), _wide_rows(files, work))

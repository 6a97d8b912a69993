"""What giving FLAC files back byte for byte costs, beside the same audio in WAV files."""

from pathlib import Path

import soundfile

from benchmarks.judges import Clip
from benchmarks.pages import Figures, table
from benchmarks.speech import WIDE, Speech, write_each
from benchmarks.tools import folder_size, race, shell

WRITERS = {
    "flac -5": lambda wav, flac: shell(f"flac -s -5 {wav.name} -o {flac.name}", wav.parent),
    "flac -8": lambda wav, flac: shell(f"flac -s -8 {wav.name} -o {flac.name}", wav.parent),
    "ffmpeg": lambda wav, flac: shell(f"ffmpeg -nostdin -v error -i {wav.name} {flac.name}", wav.parent),
    "libsndfile": lambda wav, flac: soundfile.write(flac, *soundfile.read(wav, dtype="int16")),
}
COPIES = 2
"""So that start-up is a small part of the time."""


def _write_tree(writer: str, clips: list[Clip], folder: Path) -> None:
    for path in write_each(clips * COPIES, folder):
        if writer in WRITERS:
            WRITERS[writer](path, path.with_suffix(".flac"))
            path.unlink()


def flac_files(speech: Speech, work: Path) -> Figures:
    trees = {name: name.replace(" ", "") for name in ("WAV", *WRITERS)}
    for name, tree in trees.items():
        _write_tree(name, speech[WIDE], work / tree)
    encode = race({name: f"rnnadpcm encode -fj1 --lossless {tree} {tree}-coded" for name, tree in trees.items()}, work)
    decode = race({name: f"rnnadpcm decode -fj1 {tree}-coded {tree}-back" for name, tree in trees.items()}, work)
    rows = []
    for name in WRITERS:
        tree = trees[name]
        shell(f"diff -r {tree} {tree}-back", work)
        sizes = (folder_size(work / f"{tree}-coded") / folder_size(work / other) for other in (tree, "WAV-coded"))
        times = (each[name].cpu / each["WAV"].cpu for each in (encode, decode))
        rows.append([name, *(f"{ratio:.3f}" for ratio in sizes), *(f"{ratio:.2f}" for ratio in times)])
    heads = "Size over the FLAC's", "Size over that from WAV", "Encoding time over WAV's", "Decoding time over WAV's"
    yield "flac-files", table(("Written by", *heads), rows)

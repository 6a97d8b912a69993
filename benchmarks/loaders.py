"""Feeding a trainer: real PyTorch, WebDataset and lhotse pipelines on streams, beside FLAC and Opus."""

import io
import resource
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path

import lhotse
import numpy as np
import soundfile
import torch
import webdataset

import rnnadpcm
from benchmarks.judges import Clip
from benchmarks.pages import Figures, table
from benchmarks.speech import MAIN_SETS, Speech, joined, write_whole_and_cut
from benchmarks.tools import OPUS_KBPS, folder_size, shell
from rnnadpcm.api.lhotse import StreamBackend

SECONDS = 600
UTTERANCE_SECONDS = 10
WORKERS = 2
ROUNDS = 2
ENCODERS = {
    "rnnadpcm": "rnnadpcm encode -q tree {folder}",
    "rnnadpcm, lossless": "rnnadpcm encode -q --lossless tree {folder}",
    "Opus": "for f in tree/*; do opusenc --quiet --speech --bitrate {kbps} $f {folder}/${{f#tree/}}.opus; done",
    "FLAC": "cd tree; flac -s --no-padding --output-prefix=../{folder}/ *.wav",
}


def decoded(name: str, data: bytes) -> np.ndarray:
    if name.endswith(".rna"):
        return rnnadpcm.decode(data, dtype="float32", jobs=1)[0]
    return soundfile.read(io.BytesIO(data), dtype="float32")[0]


class Utterances(torch.utils.data.Dataset):
    def __init__(self, items: list, load: Callable) -> None:
        self.items, self.load = items, load

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> np.ndarray:
        return self.load(self.items[index])


def datasets(folder: Path) -> dict[str, torch.utils.data.Dataset]:
    files, shards = sorted(folder.iterdir()), [f"{folder}-{number}.tar" for number in range(WORKERS)]
    for number, shard in enumerate(shards):
        with tarfile.open(shard, "w") as tar:
            for file in files[number::WORKERS]:
                tar.add(file, file.name)
    member = files[0].name.partition(".")[2]
    recordings = [lhotse.Recording.from_file(file) for file in files]
    return {
        "DataLoader": Utterances(files, lambda file: decoded(file.name, file.read_bytes())),
        "WebDataset": webdataset.WebDataset(shards, shardshuffle=False).map(
            lambda sample: decoded(f".{member}", sample[member])
        ),
        "lhotse": Utterances(recordings, lambda recording: recording.load_audio()[0]),
    }


def cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def hours_a_second(dataset: torch.utils.data.Dataset, rate: int) -> float:
    """Of one core: the CPU time of the workers, from their start to their end, and of the process that they feed."""
    before = cpu_seconds()
    loader = torch.utils.data.DataLoader(dataset, batch_size=6, num_workers=WORKERS, multiprocessing_context="fork")
    frames = sum(batch.numel() for batch in loader)
    assert frames == SECONDS * rate
    return SECONDS / 3600 / (cpu_seconds() - before)


def rows(band: str, clips: list[Clip], work: Path) -> Iterator[tuple[str, ...]]:
    work.mkdir()
    samples, rate = joined(clips, SECONDS)
    write_whole_and_cut(samples, rate, work, UTTERANCE_SECONDS)
    for number, (name, command) in enumerate(ENCODERS.items()):
        folder = work / f"coded{number}"
        folder.mkdir()
        shell(command.format(folder=folder.name, kbps=OPUS_KBPS[band]), work)
        kbps = folder_size(folder) * 8e-3 / SECONDS
        speeds = (max(hours_a_second(each, rate) for _ in range(ROUNDS)) for each in datasets(folder).values())
        yield band, name, f"{kbps:.1f}", *(f"{speed:.3f}" for speed in speeds)


def loaders(speech: Speech, work: Path) -> Figures:
    torch.set_num_threads(1)
    lhotse.set_current_audio_backend(StreamBackend())
    found = (row for number, band in enumerate(MAIN_SETS) for row in rows(band, speech[band], work / str(number)))
    yield "loaders", table(("Speech", "Format", "kbit/s", "DataLoader", "WebDataset", "lhotse"), found)

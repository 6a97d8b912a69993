"""Lossless sizes, on 16-bit speech and on mu-law copies of the narrow band."""

from collections.abc import Iterator
from pathlib import Path

import soundfile

from benchmarks.quality import Band
from benchmarks.tools import print_table, shell

PEERS = {
    "flac -8": "flac -f -8 --no-padding --no-seektable -o coded.flac linear.wav"
    " && metaflac --remove-all --dont-use-padding coded.flac && wc -c < coded.flac",
    "wavpack -hh -x6": "wavpack -y -r -hh -x6 linear.wav -o coded.wv && wc -c < coded.wv",
    "xz -9e": "xz -9e -c {} | wc -c",
}
"""FLAC and WavPack do not read mu-law, so they get its 16-bit values."""


def _bits(band: Band, files: list[Path]) -> Iterator[str]:
    folder = files[0].parent.name
    sizes = [band.encode("--lossless --verify", folder)] + [0] * len(PEERS)
    for path in files:
        soundfile.write(band.work / "linear.wav", *soundfile.read(path, dtype="int16"))
        for column, command in enumerate(PEERS.values(), 1):
            sizes[column] += int(shell(command.format(f"{folder}/{path.name}"), band.work))
    return (f"{8 * size / band.frames:.3f}" for size in sizes)


def _mu_law_copies(band: Band) -> list[Path]:
    (band.work / "mulaw").mkdir()
    for path in band.files:
        soundfile.write(band.work / "mulaw" / path.name, *soundfile.read(path, dtype="int16"), subtype="ULAW")
    return sorted((band.work / "mulaw").iterdir())


def report(bands: list[Band]) -> None:
    rows = [(f"{band.rate // 1000} kHz", *_bits(band, band.files)) for band in bands]
    rows += [("8 kHz mu-law", *_bits(band, _mu_law_copies(band))) for band in bands if band.name == "nb"]
    print_table("Lossless, bits a sample", ("Speech", "rnnadpcm", *PEERS), rows)

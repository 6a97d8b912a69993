"""Encodes every file that a folder's EXPECTED.tsv lists, by name and from a pipe, and checks what was read.

Usage: inputs.py [--without-av] FOLDER...

The table's columns are file, result, rate, channels, frames, and optionally sample_format and same_samples_as.
"""

import argparse
import csv
import io
import sys
import tempfile
from pathlib import Path

import numpy as np

import rnnadpcm
from rnnadpcm.audio.reading import RawFormat, open_audio
from rnnadpcm.audio.source import rounded
from rnnadpcm.files.coding import EncodeOptions
from rnnadpcm.files.decoding import ORIGINAL, DecodeOptions, decode_file
from rnnadpcm.files.encoding import encode_file
from rnnadpcm.files.jobs import Running
from rnnadpcm.format import pcm
from rnnadpcm.settings import make_settings
from rnnadpcm.system.inputs import open_input

ALLOWED = {
    "ok": {"clean"},
    "warn": {"warned"},
    "refuse": {"refused"},
    "read": {"clean", "warned"},
    "raw": {"clean"},
    "read-or-refuse": {"clean", "warned", "refused"},
    "warn-or-refuse": {"warned", "refused"},
    "read-with-av": {"clean"},
}
PADDED_CODECS = {"MPEG_LAYER_III": 3 * 1152}
"""Decoders differ by this many frames of the encoder's padding, where no header says how much there is."""
RUNNING = Running(overwrite=True, threads=1)


class Pipe(io.BytesIO):
    def seekable(self):
        return False


def samples_of(file, raw=None):
    with open_input(file) as source, open_audio(source, raw) as audio:
        return np.concatenate([np.empty((0, audio.channels)), *audio.exact()]), audio


def faults(folder, row, opened, with_av, scratch):
    """What is wrong with the encoding of one file, which `opened` gives anew each time."""
    raw = RawFormat(pcm.Encoding("PCM_16"), int(row["rate"]), 1) if row["result"] == "raw" else None
    stream, back, allowed = scratch / "a.rna", scratch / "back", ALLOWED[row["result"]]
    try:
        encode_file(opened(), stream, EncodeOptions(make_settings(lossless=True, effort=1), raw=raw), RUNNING)
        decode_file(stream, back, DecodeOptions(ORIGINAL), RUNNING)
        if back.read_bytes() != (folder / row["file"]).read_bytes():
            yield "a lossless stream does not give it back"
    except rnnadpcm.Error as error:
        yield f"no lossless stream: {error}"
    try:
        report = encode_file(opened(), stream, EncodeOptions(make_settings(effort=1), raw=raw), RUNNING)
    except rnnadpcm.AudioError as error:
        names_the_extra = row["result"] == "read-with-av" and not with_av and "rnnadpcm[av]" in str(error)
        if "\n" in str(error) or not ("refused" in allowed or names_the_extra):
            yield f"refused: {error}"
        return
    samples, audio = samples_of(opened(), raw)
    if row["result"] == "refuse" and with_av and audio.sample_format in ("AAC", "ADPCM_G726"):
        return
    false_alarm = row["result"] == "read" and any("cut short" in warning for warning in report.warnings)
    if ("warned" if report.warnings else "clean") not in allowed or false_alarm:
        yield f"read, with the warnings {report.warnings}"
        return
    info = rnnadpcm.info(stream)
    if (info.rate, info.channels) != (int(row["rate"]), int(row["channels"])):
        yield f"{info.channels} channels at {info.rate} Hz"
    exact_count = row["result"] == "ok"
    if abs(info.frames - int(row["frames"])) > (0 if exact_count else PADDED_CODECS.get(audio.sample_format, 0)):
        yield f"{info.frames} frames, not {row['frames']}"
    if row.get("sample_format", "-") not in ("-", audio.sample_format):
        yield f"read as {audio.sample_format}"
    if row["same_samples_as"] != "-":
        reference, other = samples_of(folder / row["same_samples_as"])
        if not np.array_equal(rounded(samples, other.layout.depth), reference):
            yield f"its samples are not those of {row['same_samples_as']}"
    if audio.sample_format == "VORBIS":
        import soundfile

        if not np.allclose(samples, soundfile.read(io.BytesIO((folder / row["file"]).read_bytes()), always_2d=True)[0]):
            yield "its samples are not those that soundfile reads"


def check(folder, with_av, scratch):
    """Print each fault, and return how many there were."""
    with (folder / "EXPECTED.tsv").open(encoding="utf-8", newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    count = 0
    for row in rows:
        path = folder / row["file"]

        def piped(path=path):
            pipe = Pipe(path.read_bytes())
            pipe.name = path.name
            return pipe

        for way, opened in ("by name", lambda path=path: path), ("from a pipe", piped):
            for fault in faults(folder, row, opened, with_av, scratch):
                print(ascii(f"{row['file']} {way}: {fault}"))
                count += 1
    print(f"{folder}: {len(rows)} files, {count} faults, {'with' if with_av else 'without'} av")
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-av", action="store_true", help="act as if the av extra were not installed")
    parser.add_argument("folders", nargs="+", type=Path)
    arguments = parser.parse_args()
    if arguments.without_av:
        sys.modules["av"] = None
    with tempfile.TemporaryDirectory() as scratch:
        return sum(check(folder, not arguments.without_av, Path(scratch)) for folder in arguments.folders) > 0


if __name__ == "__main__":
    sys.exit(main())

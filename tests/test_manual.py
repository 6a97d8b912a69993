"""The examples of the README and the manual."""

import io
import os
import re
import shutil
import struct
import subprocess
import sys
import zlib
from importlib.util import find_spec
from pathlib import Path

import pytest
import soundfile
from conftest import ROOT

from rnnadpcm.decoder.stream_reader import StreamReader
from rnnadpcm.format.container import VERSION, Header
from rnnadpcm.format.container.records import Kind
from rnnadpcm.format.container.tags import pack_tags
from rnnadpcm.format.container.writer import StreamWriter
from rnnadpcm.settings import Layout, Settings
from rnnadpcm.system.inputs import Input


def examples(page, languages):
    return re.findall(rf"(?ms)^```({languages})\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"))


def can_run(code):
    programs = re.findall(r"\b(sox|ffmpeg|ffprobe|parallel) ", code)
    return all(map(shutil.which, programs)) and all(map(find_spec, re.findall(r"(?m)^(?:import|from) (\w+)", code)))


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    "page", ["usage.md", "lossless.md", "corpora.md", "python.md", "compare.md", "training.md", "../README.md"]
)
def test_the_examples_run(here, speech, page):
    Path("corpus/s1").mkdir(parents=True)
    for name in "talk.wav", "corpus/s1/talk.wav", "corpus/s1/other.flac":
        soundfile.write(name, speech[:12000], 8000)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "SLURM_ARRAY_TASK_ID": "0", "PARALLEL_HOME": str(here)}
    runnable = [(language, code) for language, code in examples(page, "sh|python") if can_run(code)]
    assert runnable
    for language, code in runnable:
        Path("example").write_text(code)
        command = ["sh", "-e", "example"] if language == "sh" else [sys.executable, "example"]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, f"{code}\n{result.stderr}"
        assert "error:" not in result.stderr


@pytest.mark.parametrize(("page", "version"), [("format-1.md", 1), ("format.md", 2)])
def test_the_containers_example(page, version):
    ((_, listing),) = examples(page, "hex")
    data = bytes.fromhex(re.sub("#.*", "", listing))
    reader = StreamReader(Input(io.BytesIO(data), "example"))
    (block,), header, end = reader.blocks(), reader.header, reader.end
    crc = zlib.crc32(struct.pack("<3f", 0, 0.5, -0.25))
    layout, settings = Layout(8000, 1, "16"), Settings("lossless", 0)
    assert header == Header(layout, "PCM_16", 65536, settings, crc & 0xFFFF, b"\1\2\3\4", version=version)
    assert (reader.tags, block[:3], end[:3]) == ({"title": "Hi"}, (0, 3, b"\xaa\xbb\xcc"), (3, crc, crc))
    if version == VERSION:
        writer = StreamWriter(header)
        records = writer.side(Kind.TAGS, pack_tags(reader.tags)), writer.block(3, block.payload), writer.end(*end[:3])
        assert writer.packed_header + b"".join(records) == data

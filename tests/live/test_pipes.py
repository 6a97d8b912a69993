"""Live streams through real processes, pipes and a socket."""

import os
import re
import select
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import COMMAND, ROOT, read16, run, wait_until

import rnnadpcm

pytestmark = pytest.mark.skipif(os.name != "posix", reason="waits on pipes, and kills")
RAW = "--raw", "s16", "--rate", "8000"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
ARECORD_HEADER = b"RIFF\x24\0\0\x80WAVEfmt \x10\0\0\0\1\0\1\0\x40\x1f\0\0\x80\x3e\0\0\2\0\x10\0data\0\0\0\x80"


def read_exactly(pipe, count):
    data = b""
    while len(data) < count:
        assert select.select([pipe], [], [], 60)[0], "the samples are being held back"
        data += (part := pipe.read(count - len(data)))
        assert part
    return data


@pytest.mark.parametrize(
    ("latency", "header", "options"), [(5, ARECORD_HEADER, ()), (20, b"", RAW)], ids=["wav", "raw"]
)
def test_no_end_waits_for_the_next_packet(speech, latency, header, options):
    """Each packet must come out of both programs before the next goes in, from the first on and across blocks."""
    encode = [*COMMAND, "encode", "-q", "--lossless", f"--latency={latency}", "--block-size=800", *options, "-", "-"]
    with (
        subprocess.Popen(encode, **PIPES) as encoder,
        subprocess.Popen([*COMMAND, "decode", "-", "-"], **PIPES | {"stdin": encoder.stdout}) as decoder,
        encoder.stdin,
    ):
        for number, packet in enumerate(speech[:2400].astype("<i2").reshape(-1, 8 * latency)):
            encoder.stdin.write(header * (number == 0) + packet.tobytes())
            if number == 0:
                assert read_exactly(decoder.stdout, 44).endswith(b"data\xff\xff\xff\xff")
            assert read_exactly(decoder.stdout, packet.nbytes) == packet.tobytes()
    assert (encoder.returncode, decoder.returncode) == (0, 0)


def test_a_killed_recording_is_kept_named_and_salvaged(cli, here, speech):
    options = "--lossless", "--latency", "20", "--block-size", "800", *RAW
    encoder = rnnadpcm.Encoder(8000, latency=20, lossless=True, block_size=800)
    size = len(encoder.encode(speech[:2000]))
    with subprocess.Popen([*COMMAND, "encode", *options, "-", "call.rna"], **PIPES) as recorder:
        recorder.stdin.write(speech[:2000].astype("<i2").tobytes())
        wait_until(lambda: [path.stat().st_size for path in here.iterdir()] == [size])
        assert "unfinished" not in cli("decode", "call.rna", "x.wav", status=1).output
        recorder.kill()
    (left,) = here.iterdir()

    assert f"an unfinished recording lies in {left.name};" in cli("decode", "call.rna", "x.wav", status=1).output
    soundfile.write("next.wav", speech[:100], 8000)
    assert left.name in cli("encode", "--latency", "20", "next.wav", "call.rna").output
    assert "after 0.240 s is lost" in cli("decode", "--salvage", left.name, "call.wav").output
    assert np.array_equal(read16("call.wav"), speech[:1920])

    # After a power cut, a file may end in bytes that were never written.
    left.write_bytes(rnnadpcm.Encoder(8000, latency=5, lossless=True).encode(speech[:2000]) + bytes(4096))
    cli("decode", "--salvage", "-f", left.name, "call.wav")
    saved = read16("call.wav")
    assert len(saved) >= 1600 and np.array_equal(saved, speech[: len(saved)])


@pytest.mark.parametrize("killed", [False, True])
def test_a_recording_is_heard_while_it_is_made(cli, here, speech, killed):
    first, second = (part.tobytes() for part in speech[:3200].astype("<i2").reshape(2, -1))
    (here / "calls").mkdir()
    record = [*COMMAND, "encode", "--lossless", "--latency", "20", *RAW, "-", "calls/a.rna"]
    listen = [*COMMAND, "decode", "--format", "raw", "calls/a.rna", "-"]
    with subprocess.Popen(record, **PIPES) as recorder:
        recorder.stdin.write(first)
        wait_until(lambda: any(path.stat().st_size for path in (here / "calls").iterdir()))
        for command in "info calls/a.rna", "test calls/a.rna", "decode calls/a.rna a.wav":
            assert "calls/a.rna: is still being recorded" in cli(*command.split(), status=1).output
        for mode in "--lossless", "--quality=5":
            assert "still being made" in cli("encode", mode, "calls", "copy", status=1).output
        with subprocess.Popen(listen, **PIPES, stderr=subprocess.PIPE) as listener, recorder.stdin:
            assert read_exactly(listener.stdout, len(first)) == first
            recorder.stdin.write(second)
            assert read_exactly(listener.stdout, len(second)) == second
            recorder.kill() if killed else recorder.stdin.close()
            rest, errors = listener.communicate(timeout=60)
    assert (rest, listener.returncode) == (b"", int(killed))
    assert b"an unfinished recording lies in" in errors if killed else errors == b""
    assert killed or rnnadpcm.info("calls/a.rna").frames == 3200


def test_a_recording_that_fails_is_kept(cli, here, speech):
    floats = np.append(speech[:400] / 32768, np.linspace(1e-9, 0.9, 80)).astype("<f4")
    options = "--latency", "10", "--lossless", "--raw", "f32", "--rate", "8000"
    result = run("encode", *options, "-", "call.rna", input=floats.tobytes())
    (left,) = here.iterdir()
    assert result.returncode == 1 and left.name.encode() in result.stderr
    cli("decode", "--salvage", left.name, "call.wav")
    assert np.array_equal(soundfile.read("call.wav")[0], floats[:400])


def test_info_test_and_salvage_of_a_damaged_block(cli, speech):
    soundfile.write("talk.wav", speech[:2400], 8000)
    cli("encode", "--latency", "20", "--lossless", "--block-size", "800", "talk.wav", "talk.rna")
    assert "packets of 20 ms" in cli("info", "talk.rna").output
    cli("test", "talk.rna")
    data = bytearray(Path("talk.rna").read_bytes())
    data[len(data) // 2] ^= 1
    Path("talk.rna").write_bytes(data)
    cli("test", "talk.rna", status=1)
    assert "0.100 to 0.200 s" in cli("decode", "--salvage", "talk.rna", "saved.wav").output
    assert np.array_equal(read16("saved.wav"), speech[:2400] * np.repeat([1, 0, 1], 800))


def test_a_tree_resumes_only_at_the_same_latency(cli, speech):
    Path("calls").mkdir()
    soundfile.write("calls/talk.wav", speech[:2400], 8000)
    for status in "encoded", "skipped":
        assert f'"{status}"' in cli("encode", "--json", "--latency=20", "--block-size=700", "calls", "coded").output
    for other in ["--latency=10"], []:
        assert "other settings" in cli("encode", *other, "calls", "coded", status=1).output


def test_the_manuals_sender_and_receiver(here, speech):
    receiver, sender = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs/live.md").read_text(encoding="utf-8"))
    soundfile.write("talk.wav", speech[:4001], 8000)
    with subprocess.Popen([sys.executable, "-c", receiver], stdout=subprocess.PIPE, text=True) as listening:
        try:
            port = listening.stdout.readline().strip()
            subprocess.run([sys.executable, "-c", sender, port], check=True, timeout=120)
            assert listening.wait(120) == 0
        finally:
            listening.kill()
    expected = rnnadpcm.decode(rnnadpcm.encode(speech[:4001], 8000, latency=20), dtype="int16")[0]
    assert np.array_equal(np.fromfile("heard.raw", np.int16), expected)

"""Real pipes, terminals, signals and full disks."""

import io
import os
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import COMMAND, contents, needs, read16, run, wait_until

import rnnadpcm
from rnnadpcm.audio.containers import wav
from rnnadpcm.audio.containers.header import Shape
from rnnadpcm.audio.metadata.model import Metadata

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX processes")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
TELEPHONE = Shape(8000, 1, "PCM_16")
ENDLESS_WAV = wav.pack_header(TELEPHONE, None, Metadata())


@pytest.fixture(scope="module")
def long_speech(speech):
    return np.resize(speech, 140_000)


@pytest.fixture(scope="module")
def long_stream(long_speech):
    return rnnadpcm.encode(long_speech, 8000, lossless=True)


@pytest.fixture(scope="module")
def short_stream(long_speech):
    """Several blocks that fit in a pipe, so that writing them never waits for the reader."""
    return rnnadpcm.encode(long_speech, 8000, bitrate=6)


def test_pipes_give_the_bytes_of_files(here, long_speech, long_stream):
    Path("endless").write_bytes(ENDLESS_WAV + long_speech.tobytes())
    piped = run("encode", "--lossless", "-", "-", input=Path("endless").read_bytes())
    assert piped.stdout == run("encode", "--lossless", "endless", "-").stdout != b""
    Path("a.rna").write_bytes(long_stream)
    sized = run("decode", "a.rna", "-")
    assert (sized.stdout, sized.stderr) == (
        wav.pack_header(TELEPHONE, 140_000, Metadata()) + long_speech.tobytes(),
        b"",
    )
    assert run("decode", "-", "-", input=long_stream).stdout == ENDLESS_WAV + long_speech.tobytes()
    run("decode", "-", "a.wav", input=long_stream, check=True)
    assert Path("a.wav").read_bytes() == sized.stdout


@pytest.mark.parametrize("container", ["flac", "sph"])
def test_containers_that_need_their_length_through_pipes(talk, container):
    result = run("decode", "-", "-", "--format", container, input=rnnadpcm.encode(talk, 8000, lossless=True))
    assert np.array_equal(soundfile.read(io.BytesIO(result.stdout), dtype="int16")[0], talk)


def test_g711_is_16_bit_on_stdout(talk):
    soundfile.write("call.wav", talk, 8000, "ULAW")
    run("encode", "--lossless", "call.wav", check=True)
    assert run("decode", "call.wav.rna", "-").stdout[44:] == read16("call.wav").tobytes()


def test_tags_that_follow_long_piped_audio_are_kept(long_speech):
    tagged = (
        wav.pack_header(TELEPHONE, 140_000, Metadata()) + long_speech.tobytes() + b"LIST\16\0\0\0INFOINAM\2\0\0\0a\0"
    )
    assert rnnadpcm.info(io.BytesIO(run("encode", "-", input=tagged).stdout)).tags == {"title": "a"}


@pytest.mark.parametrize("command", ["encode", "decode"])
def test_output_begins_before_the_input_ends(long_speech, short_stream, command):
    data = ENDLESS_WAV + long_speech[:90_000].tobytes() if command == "encode" else short_stream[:-500]
    with subprocess.Popen([*COMMAND, command, "-j", "8", "-", "-"], **PIPES, bufsize=0) as process:
        process.stdin.write(data)
        received = b""
        while len(received) < 1000 and select.select([process.stdout], [], [], 60)[0]:
            received += process.stdout.read(1000) or pytest.fail(process.stderr.read().decode())
        process.kill()
    assert len(received) >= 1000


def test_nothing_of_a_damaged_file_reaches_stdout(here, long_stream):
    Path("a.rna").write_bytes(long_stream[:-100] + bytes(9) + long_stream[-91:])
    result = run("decode", "a.rna", "-")
    assert (result.returncode, result.stdout) == (1, b"")


def test_the_header_does_not_come_alone(short_stream):
    with subprocess.Popen([*COMMAND, "decode", "-", "-"], **PIPES, bufsize=0) as process:
        process.stdin.write(short_stream[:-500])
        first_read = process.stdout.read(256)
        process.kill()
    assert len(first_read) == 256


def test_a_closed_pipe_ends_quietly(here, long_stream):
    Path("a.rna").write_bytes(long_stream)
    with subprocess.Popen([*COMMAND, "decode", "a.rna", "-"], **PIPES) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_terminal_gets_a_bar_and_never_binary(talk, long_speech):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    refused = subprocess.run([*COMMAND, "encode", "talk.wav", "-"], stdout=terminal, stderr=subprocess.PIPE)
    assert (refused.returncode, b"terminal" in refused.stderr) == (2, True)
    with subprocess.Popen([*COMMAND, "encode", "-", "a.rna"], stdin=subprocess.PIPE, stderr=terminal) as process:
        process.stdin.write(ENDLESS_WAV + long_speech.tobytes())
        time.sleep(0.6)
    shown = os.read(screen, 9999)
    os.close(screen)
    os.close(terminal)
    assert b"s/s]" in shown
    assert b"kbit/s" in shown


def hear_signals():
    for number in signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize(("name", "jobs"), [("SIGINT", 1), ("SIGTERM", 2), ("SIGHUP", 2)])
def test_a_signal_ends_a_recording_and_loses_none_of_it(here, long_speech, name, jobs):
    number, command = getattr(signal, name), [*COMMAND, "encode", "--lossless", f"-j{jobs}", "-", "a.rna"]
    with subprocess.Popen(command, **PIPES, preexec_fn=hear_signals) as process:
        process.stdin.write(ENDLESS_WAV + long_speech.tobytes())
        process.stdin.flush()
        process.send_signal(number)
        process.send_signal(number)
        assert process.wait(timeout=60) == -number
        assert b"the stream holds all that had arrived" in process.stderr.read()
    assert set(contents(here)) == {"a.rna"}
    assert np.array_equal(rnnadpcm.read("a.rna", dtype="int16")[0], long_speech)


def test_a_signal_ends_a_recording_whose_writer_never_pauses(here):
    command = [*COMMAND, "encode", "--raw", "s16le", "--rate", "8000", "-", "a.rna"]
    with Path("/dev/zero").open("rb") as zeros, subprocess.Popen(command, stdin=zeros) as process:
        wait_until(lambda: any(contents(here).values()))
        process.terminate()
        assert process.wait(timeout=60) == -signal.SIGTERM
    assert rnnadpcm.info("a.rna").frames


def test_a_pause_on_a_non_blocking_pipe_is_not_its_end(here, long_speech):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    with subprocess.Popen([*COMMAND, "encode", "-q", "--lossless", "-", "a.rna"], stdin=reading) as process:
        os.close(reading)
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(ENDLESS_WAV + long_speech[:100_000].tobytes())
            pipe.flush()
            time.sleep(0.5)
            pipe.write(long_speech[100_000:].tobytes())
    assert (process.returncode, rnnadpcm.info("a.rna").frames) == (0, len(long_speech))


def test_a_closed_stderr_does_no_harm(talk):
    result = subprocess.run([*COMMAND, "encode", "talk.wav", "a.rna"], preexec_fn=lambda: os.close(2))
    assert (result.returncode, Path("a.rna").read_bytes()) == (0, rnnadpcm.encode(talk, 8000))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_signal_leaves_nothing_that_looks_finished(here, long_stream, name):
    number = getattr(signal, name)
    with subprocess.Popen([*COMMAND, "decode", "-", "a.wav"], **PIPES, preexec_fn=hear_signals) as process:
        process.stdin.write(long_stream[:-2000])
        process.stdin.flush()
        wait_until(lambda: any(contents(here).values()))
        process.send_signal(number)
        assert (process.wait(timeout=1), process.stderr.read()) == (-number, b"")
    assert [path.suffix for path in here.iterdir()] == ([".rnapart"] if name == "SIGKILL" else [])


@pytest.mark.parametrize("command", ["encode talk.wav out.rna", "decode a.rna out.wav", "decode a.rna out.flac"])
def test_a_full_disk_is_one_line_and_no_output(talk, here, command):
    import resource

    rnnadpcm.write("a.rna", talk, 8000)
    result = run(*command.split(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
    assert (result.returncode, result.stderr.decode()) == (1, f"error: {command.split()[-1]}: File too large\n")
    assert set(contents(here)) == {"a.rna", "talk.wav"}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_output_is_not_blamed_on_the_copy_of_a_pipe(talk):
    soundfile.write("talk.flac", talk, 8000)
    with Path("/dev/full").open("wb") as full:
        flac = Path("talk.flac").read_bytes()
        result = subprocess.run([*COMMAND, "encode", "-", "-"], input=flac, stdout=full, stderr=subprocess.PIPE)
    assert result.stderr == b"error: <stdout>: No space left on device\n"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_stdout_is_one_line(talk):
    with Path("/dev/full").open("wb") as full:
        result = subprocess.run([*COMMAND, "encode", "talk.wav", "-"], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (1, b"error: <stdout>: No space left on device\n")


def test_devices_are_written_to_and_not_replaced(cli, talk):
    cli("encode", "talk.wav", os.devnull)
    assert Path(os.devnull).is_char_device()


@pytest.mark.parametrize("name", ["SIGINT", "SIGHUP", "SIGKILL"])
def test_a_stopped_tree_resumes(cli, here, speech, name):
    Path("in").mkdir()
    for number in range(60):
        soundfile.write(f"in/{number}.wav", np.roll(speech, number)[:12000], 8000)
    process = subprocess.Popen(
        [*COMMAND, "encode", "-j2", "in", "out"],
        **PIPES,
        start_new_session=True,
        preexec_fn=hear_signals,
    )
    try:
        wait_until(lambda: len(list(here.glob("out/*.rna"))) > 3)
        process.send_signal(getattr(signal, name))
        # The pipes close only when the workers have gone too.
        assert process.communicate(timeout=5) == (b"", b"")
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert name == "SIGKILL" or not list(here.glob("out/.*"))
    summary = cli("encode", "in", "out").stderr
    assert "encoded" in summary
    assert "skipped" in summary
    assert contents("out") == {f"{path.name}.rna": rnnadpcm.encode(read16(path), 8000) for path in here.glob("in/*")}


@needs("sox", "ffmpeg")
def test_between_sox_and_ffmpeg(talk):
    ours = " ".join(COMMAND)
    pipeline = f"sox talk.wav -t wav - | {ours} encode --lossless - - | {ours} decode - - | ffmpeg -i - -f s16le -"
    assert subprocess.run(pipeline, shell=True, capture_output=True).stdout == talk.tobytes()


def test_kaldi_reads_a_decoding_command(talk):
    kaldi = pytest.importorskip("kaldi_native_io")
    rnnadpcm.write("a.rna", talk, 8000, lossless=True, tags={"title": "odd"})
    Path("wav.scp").write_text(f"utt {' '.join(COMMAND)} decode a.rna - |\n")
    with kaldi.SequentialWaveReader("scp:wav.scp") as reader:
        waves = {key: (wave.sample_freq, wave.data.numpy()[0].tolist()) for key, wave in reader}
    assert waves == {"utt": (8000, talk.tolist())}


def test_a_given_tag_beats_one_that_follows_piped_audio(talk):
    info = b"INFO" + b"INAM\4\0\0\0old\0"
    data = Path("talk.wav").read_bytes() + b"LIST" + len(info).to_bytes(4, "little") + info
    stream = run("encode", "--tag", "title=new", "-", input=data).stdout
    Path("a.rna").write_bytes(stream)
    assert rnnadpcm.info("a.rna").tags == {"title": "new"}

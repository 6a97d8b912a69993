"""Outputs are durable and replace nothing by accident, and pipes lose nothing."""

import errno
import io
import os
import socket
import stat
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import Pipe, contents

import rnnadpcm
from rnnadpcm import FileError
from rnnadpcm.format.model import choose_model
from rnnadpcm.system import threads
from rnnadpcm.system.inputs import open_input
from rnnadpcm.system.outputs import open_output

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


def refuse(*arguments, **options):
    raise OSError(errno.EPERM, "Operation not permitted")


@posix
@pytest.mark.parametrize("command", ["encode talk.wav new.rna", "encode -j1 in deep/out"])
def test_data_is_synced_before_its_name_and_the_name_after(cli, talk, here, monkeypatch, command):
    Path("in/sub").mkdir(parents=True)
    for name in "a.wav", "sub/b.wav", "sub/c.txt":
        Path("in", name).write_bytes(Path("talk.wav").read_bytes() if name.endswith("wav") else b"words")
    before, synced = set(here.rglob("*")), {}

    def remember(descriptor):
        visible = {path for path in here.rglob("*") if path.suffix != ".rnapart"}
        synced[os.fstat(descriptor).st_ino] = os.fstat(descriptor).st_size, visible

    monkeypatch.setattr(os, "fsync", remember)
    cli(*command.split())
    made = set(here.rglob("*")) - before
    assert made
    for path in made:
        assert path in synced[path.parent.stat().st_ino][1]
        if path.is_file():
            size, visible = synced[path.stat().st_ino]
            assert size == path.stat().st_size
            assert path not in visible


def test_a_failed_sync_is_an_error_and_no_output(cli, talk, here, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", fail)
    assert cli("encode", "talk.wav", "a.rna", status=1).stderr == "error: a.rna: Input/output error\n"
    assert set(contents(here)) == {"talk.wav"}


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_file_that_appears_meanwhile_is_not_replaced(here, monkeypatch, hard_links):
    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(FileError, match=r"already exists$"), open_output("a", overwrite=False) as output:
        output.file.write(b"ours")
        Path("a").write_bytes(b"theirs")
    with open_output("b", overwrite=False) as output:
        output.file.write(b"ours")
    assert contents(here) == {"a": b"theirs", "b": b"ours"}


def test_what_came_from_a_pipe_is_kept_if_its_name_is_taken_meanwhile(here):
    with (
        pytest.raises(FileError, match="the output is kept as") as raised,
        open_input(Pipe(b"")) as source,
        open_output("a", overwrite=False, source=source) as output,
    ):
        output.file.write(b"ours")
        Path("a").write_bytes(b"theirs")
    assert contents(here) == {"a": b"theirs", str(raised.value).split()[-1]: b"ours"}


def test_a_source_that_is_rewritten_gives_no_output(here):
    Path("a").write_bytes(b"old")
    os.utime("a", (0, 0))
    with (
        pytest.raises(FileError, match="a: the file changed"),
        open_input("a") as source,
        open_output("b", overwrite=False, source=source),
    ):
        Path("a").write_bytes(b"new")
    assert set(contents(here)) == {"a"}


def test_a_model_is_never_overwritten(cli, talk, here):
    Path("in").mkdir()
    Path("in/m").write_text("a file of the same name")
    Path("m").write_bytes(choose_model("rnn", 8000).to_bytes())
    before = contents(here)
    assert "m: is an input" in cli("encode", "-f", "--model", "m", "talk.wav", "m", status=1).stderr
    assert "is one of the inputs" in cli("encode", "-f", "--model", "m", "in", ".", status=1).stderr
    with pytest.raises(FileError, match="is an input"):
        rnnadpcm.write("m", talk, 8000, model="m")
    assert contents(here) == before


def test_a_file_system_without_times_or_permissions_keeps_the_output(cli, talk, monkeypatch):
    for name in "utime", "chmod", "chown", "link":
        monkeypatch.setattr(os, name, refuse, raising=False)
    cli("encode", "talk.wav", "a.rna")
    assert rnnadpcm.info("a.rna").frames == len(talk)


@posix
def test_a_replaced_file_stays_private(talk):
    Path("a.rna").touch(0o600)
    rnnadpcm.write("a.rna", talk, 8000)
    assert stat.S_IMODE(Path("a.rna").stat().st_mode) == 0o600


def test_short_writes_to_a_socket_are_completed(speech):
    ours, theirs = socket.socketpair()
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1024)
    ours.settimeout(60)
    with theirs, theirs.makefile("rb") as incoming, ThreadPoolExecutor() as pool:
        received = pool.submit(incoming.read)
        with ours, ours.makefile("wb", buffering=0) as file:
            rnnadpcm.write(file, speech, 8000, lossless=True)
        assert received.result() == rnnadpcm.encode(speech, 8000, lossless=True)


def test_a_member_of_a_streamed_tar_is_read(talk):
    rnnadpcm.write("a.rna", talk, 8000)
    with tarfile.open("a.tar", "w") as tar:
        tar.add("a.rna")
    for frames in lambda file: len(rnnadpcm.read(file)[0]), lambda file: rnnadpcm.info(file).frames:
        with tarfile.open(fileobj=io.BytesIO(Path("a.tar").read_bytes()), mode="r|") as tar:
            assert frames(tar.extractfile(tar.next())) == len(talk)


def test_cores_are_those_that_a_quota_leaves(monkeypatch):
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda cores: 1)
    assert threads.all_cores.__wrapped__() == 1

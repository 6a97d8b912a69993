"""Trees: mirroring, resuming, shards and clusters."""

import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from conftest import COMMAND, contents, wait_until

import rnnadpcm
from rnnadpcm.corpus import pools
from rnnadpcm.system.partials import Batch, Partial

AUDIO = ["a/1/x.wav", "a/1/x.flac", "a/y.sph", "b/no extension", "z.WAV"]
STREAMS = {f"{name}.rna" for name in AUDIO}


@pytest.fixture
def tree(here, speech):
    for number, name in enumerate(AUDIO):
        path = here / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        container = {".flac": "FLAC", ".sph": "NIST"}.get(path.suffix, "WAV")
        soundfile.write(path, speech[number * 500 :][:900], 8000, format=container)
    Path("in/a/1/x.trans.txt").write_text("X WORDS\n")
    Path("in/empty").mkdir()


def statuses(result):
    return {row["file"]: row["status"] for row in map(json.loads, result.stdout.splitlines())}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_tree_comes_back_whole(cli, tree, jobs):
    summary = cli("encode", "--lossless", "-j", jobs, "in", "out").stderr
    assert summary.startswith("5 encoded, 2 copied;")
    assert summary.endswith("lossless\n")
    assert set(contents("out")) == STREAMS | {"a/1/x.trans.txt"}
    assert cli("test", "-j", jobs, "out").stderr.startswith("5 ok;")
    assert len(cli("info", "--json", "out").stdout.splitlines()) == 5
    cli("decode", "-j", jobs, "out", "back")
    assert contents("back") == contents("in")
    assert Path("back/empty").is_dir()


def test_audio_only_and_a_lossy_container(cli, tree, speech):
    soundfile.write("in/c.ogg", speech[:900] // 2, 8000)
    assert cli("encode", "--audio-only", "in", "out").stderr.endswith("lossy\n")
    assert set(contents("out")) == STREAMS | {"c.ogg.rna"}
    cli("decode", "out", "back")
    assert soundfile.info("back/c.ogg.wav").format == "WAV"


def test_bad_files_are_reported_and_the_rest_go_on(cli, tree):
    Path("in/a/text.wav").write_text("not audio")
    Path("in/phone.m4a").write_bytes(b"\0\0\0\x1cftypM4A ")
    for name in "dangling.wav", "dangling.txt":
        Path("in", name).symlink_to("nowhere")
    result = cli("encode", "--json", "--audio-only", "in", "out", status=1)
    failed = {name for name, status in statuses(result).items() if status == "failed"}
    assert failed == {"in/a/text.wav", "in/phone.m4a", "in/dangling.wav"}
    assert all(f"error: {name}: " in result.stderr for name in failed)
    assert set(contents("out")) == STREAMS


@pytest.mark.parametrize("options", [(), ("--sample-format", "s24", "--start", 0.01)])
def test_a_second_run_does_only_what_is_missing(cli, tree, options):
    for command, lost in (
        (("encode", "in", "out"), "out/z.WAV.rna"),
        (("decode", *options, "out", "back"), "back/z.WAV"),
    ):
        cli(*command)
        before = contents(command[-1])
        Path(lost).unlink()
        for path in Path(command[-1]).rglob("*"):
            os.utime(path)
        found = statuses(cli(*command, "--json"))
        assert sorted(found.values()) == [f"{command[0]}d", *["skipped"] * 6]
        assert contents(command[-1]) == before


def test_leftovers_of_a_killed_run_are_cleared_but_not_those_of_a_live_one(cli, tree):
    Path("out").mkdir()
    killed, live, other = (Partial(f"out/{name}.rna", None, overwrite=False) for name in ("z.WAV", "z.WAV", "other"))
    with live.file:
        killed.file.close()
        other.file.close()
        cli("encode", "in", "out")
        assert set(Path("out").glob("*.rnapart")) == {Path(live.path), Path(other.path)}


@pytest.mark.parametrize("same", [True, False])
def test_an_output_that_appears_during_the_run_is_judged_and_kept(cli, tree, monkeypatch, same):
    cli("encode", "-j1", "--quality", 5 if same else 6, "in", "other")
    theirs, commit = Path("other/z.WAV.rna").read_bytes(), Batch.commit

    def overtaken(batch):
        if any(partial.target == "out/z.WAV.rna" for partial in batch.partials):
            Path("out/z.WAV.rna").write_bytes(theirs)
        return commit(batch)

    monkeypatch.setattr(Batch, "commit", overtaken)
    found = statuses(cli("encode", "-j1", "--json", "in", "out", status=0 if same else 1))
    assert found["in/z.WAV"] == ("skipped" if same else "failed")
    assert Path("out/z.WAV.rna").read_bytes() == theirs


def change_a_sample(name):
    times = Path(name).stat()
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[:-2] + bytes([data[-2] ^ 1]) + data[-1:])
    os.utime(name, ns=(times.st_atime_ns, times.st_mtime_ns))


@pytest.mark.parametrize(
    ("command", "changed", "cause"),
    [
        ("encode in out", "in/z.WAV", "in/z.WAV has changed"),
        ("encode in out", "in/a/1/x.trans.txt", "it differs from"),
        ("encode in out", "out/z.WAV.rna", "damaged"),
        ("encode in out --quality 6", None, "other settings"),
        ("encode in out --model rnn-16k", None, "another model"),
        ("encode in out --tag a=b", None, "tags differ"),
        ("decode out back", "back/z.WAV", "samples are not those"),
        ("decode out back --sample-format s24", None, "another format"),
        ("decode out back --duration 0.01", None, "samples are not those"),
    ],
)
def test_a_stale_output_is_reported_and_kept(cli, tree, here, command, changed, cause):
    cli("encode", "-j1", "in", "out")
    cli("decode", "-j1", "out", "back")
    if changed:
        change_a_sample(changed)
    before, arguments = contents(here), [*command.split(), "-j1"]
    assert cli(*arguments, status=1).stderr.count(cause) == (1 if changed else 5)
    assert contents(here) == before
    cli(*arguments, "-f")
    cli(*arguments)


def test_shards_share_out_the_tree_whatever_else_is_in_it(cli, tree):
    shares = [set(statuses(cli("encode", "--json", "--shard", f"{i}/3", "in", "out"))) for i in range(3)]
    assert sum(map(len, shares)) == len(set.union(*shares)) == 7
    assert max(map(len, shares)) < 7
    shutil.copy("in/z.WAV", "in/0.wav")
    for number, share in enumerate(shares):
        assert set(statuses(cli("encode", "--json", "--shard", f"{number}/3", "in", "out"))) - {"in/0.wav"} == share


def test_lists_of_names(cli, tree):
    cli("encode", "in/z.WAV", "in/a", "-o", "named", "--audio-only")
    assert set(contents("named")) == STREAMS - {"b/no extension.rna"}
    Path("list").write_text("in/z.WAV\r\n\nin/b/no extension\n")
    cli("encode", "--files-from", "list", "-o", "listed")
    assert set(contents("listed")) == {"z.WAV.rna", "no extension.rna"}


def test_outputs_never_land_on_each_other_or_on_inputs(cli, tree):
    shutil.copy("in/z.WAV", "in/b/x.wav")
    clash = cli("encode", "-f", "in/a/1/x.wav", "in/b/x.wav", "-o", "out", status=1)
    assert "in/b/x.wav: its output out/x.wav.rna is also that of in/a/1/x.wav" in clash.stderr
    Path("in/in").mkdir()
    Path("in/in/notes.txt").write_text("inner")
    Path("in/notes.txt").write_text("outer")
    assert "is one of the inputs" in cli("encode", "-f", "in", ".", status=1).stderr
    assert Path("in/notes.txt").read_text() == "outer"
    assert "must differ" in cli("encode", "in", "in/", status=1).stderr


def test_an_output_folder_inside_the_input_and_a_link_loop(cli, tree):
    Path("in/a/loop").symlink_to("..")
    for _ in range(2):
        cli("encode", "--audio-only", "in", "in/out")
    assert set(contents("in/out")) == STREAMS


def test_raw_applies_only_to_headerless_audio_in_a_tree(cli, tree, speech):
    Path("in/c.pcm").write_bytes(speech[:700].tobytes())
    cli("encode", "--raw", "s16le", "--rate", 16000, "in", "out")
    rates = [json.loads(line)["rate"] for line in cli("info", "--json", "out").stdout.splitlines()]
    assert sorted(rates) == [*[8000] * 5, 16000]


def test_a_folder_without_streams_does_not_pass(cli, tree):
    assert "no streams" in cli("test", "in", status=1).stderr


@pytest.fixture
def dask(here):
    """Start a scheduler on loopback. Gives its address, and a function that starts a worker."""
    pytest.importorskip("distributed")
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, cwd=here / "elsewhere", stderr=subprocess.DEVNULL))
        return processes[-1]

    Path("elsewhere").mkdir()
    try:
        scheduler, contact = (
            start("scheduler", "--port", "0", "--scheduler-file", "contact"),
            here / "elsewhere/contact",
        )
        wait_until(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        yield scheduler, address, lambda: start("worker", address, "--nthreads", "1", "--no-nanny")
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_result(cli, here, dask, speech):
    import distributed

    _, address, start_worker = dask
    doomed, _ = start_worker(), start_worker()
    Path("in").mkdir()
    for number in range(60):
        soundfile.write(f"in/{number}.wav", np.roll(speech, number)[:24000], 8000)
    cli("encode", "in", "local")
    with distributed.Client(address) as client:
        client.wait_for_workers(2, timeout=60)
    with subprocess.Popen([*COMMAND, "encode", "--scheduler", address, "in", "out"], stderr=subprocess.PIPE) as process:
        wait_until(lambda: len(list(here.glob("out/*.rna"))) > 10 or process.poll() is not None)
        doomed.kill()
        assert process.poll() is None
        summary = process.communicate(timeout=60)[1]
    assert (process.returncode, summary.count(b"\n")) == (0, 1), summary
    assert contents("out") == contents("local")


def test_an_adaptive_cluster_sees_enough_work_to_grow(here, dask):
    import distributed

    _, address, _ = dask
    Path("in").mkdir()
    for number in range(100):
        with Path(f"in/{number}.wav").open("wb") as file:
            file.truncate(1 << 20)
    command = [*COMMAND, "encode", "--scheduler", address, "in", "out"]
    with distributed.Client(address) as client, subprocess.Popen(command) as process:
        try:
            wait_until(lambda: client.sync(client.scheduler.adaptive_target) >= 5)
        finally:
            process.kill()


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    monkeypatch.setattr(pools, "sys", SimpleNamespace(platform="win32"))
    with pools.local_pool(128) as pool:
        assert pool.slots() == 61


def test_a_cluster_without_workers_or_scheduler_is_an_error(cli, tree, dask, monkeypatch):
    scheduler, address, _ = dask
    monkeypatch.setattr(pools, "WORKERLESS_TIMEOUT_S", 0.1)
    assert "no workers" in cli("encode", "--scheduler", address, "in", "out", status=1).stderr
    monkeypatch.setattr(pools, "WORKERLESS_TIMEOUT_S", 60)
    monkeypatch.setattr(pools, "CONNECT_TIMEOUT_S", 1)
    killer = threading.Timer(0.5, scheduler.kill)
    killer.start()
    assert "scheduler was lost" in cli("encode", "--scheduler", address, "in", "out", status=1).stderr
    assert "no Dask scheduler answers" in cli("encode", "--scheduler", address, "in", "out", status=1).stderr


def test_an_empty_input_folder_is_not_counted_as_copied(cli):
    Path("in").mkdir()
    assert "nothing to do" in cli("encode", "in", "out").stderr


def test_raw_does_not_take_an_mp3_without_tags_for_samples(cli, speech):
    Path("in").mkdir()
    soundfile.write("in/a.mp3", speech[:8000], 8000)
    cli("encode", "--raw", "s16le", "--rate", 16000, "in", "out")
    assert rnnadpcm.info("out/a.mp3.rna").sample_format == "MPEG_LAYER_III"

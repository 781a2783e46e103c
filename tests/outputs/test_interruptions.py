"""Kills, Ctrl-C and a full disk leave the old output whole. These run the command as a real process."""

import shutil
import signal
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from processes import NBSPARK, ROOT, run, running, wait_for

pytestmark = pytest.mark.slow
MODEL = ["--model", ROOT / "tests/fixtures/format-1/exported.nbspark"]


@pytest.fixture(scope="module")
def large_input(tmp_path_factory):
    path = tmp_path_factory.mktemp("input") / "large.parquet"
    texts = pa.table({"text": [text for _, text in reference.corpus(20_000)]})
    pq.write_table(pa.concat_tables([texts] * 100), path, row_group_size=100_000)
    return path


def old_output(target):
    assert run("predict", ROOT / "examples/test.csv", *MODEL, "--output", target).returncode == 0
    return contents(target)


def contents(target):
    return {path: path.read_bytes() for path in [target, *target.glob("*")] if path.is_file()}


@pytest.mark.parametrize(
    ("name", "stop"), [("out.csv", signal.SIGKILL), ("out", signal.SIGKILL), ("out", signal.SIGINT)]
)
def test_a_run_that_is_stopped(large_input, tmp_path, name, stop):
    target = tmp_path / name
    before = old_output(target)
    arguments = "predict", large_input, *MODEL, "--output", target, "--overwrite"
    with running([*NBSPARK, *arguments], tmp_path / "log") as process:
        wait_for(lambda: any(tmp_path.glob(".nbspark-*/*")), step=0.001)
        process.send_signal(stop)
        assert process.wait(60) == (130 if stop == signal.SIGINT else -stop)
    assert contents(target) == before
    assert any(tmp_path.glob(".nbspark-*")) == (stop == signal.SIGKILL)
    assert run(*arguments).returncode == 0 and contents(target) != before


@pytest.mark.parametrize("name", ["out.jsonl.zst", "out.csv.gz", "out"])
def test_a_full_disk(large_input, tmp_path, name):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        before = old_output(tmp_path / name)
        free = shutil.disk_usage(tmp_path).free
        done = run("predict", large_input, *MODEL, "--output", tmp_path / name, "--overwrite")
        assert done.returncode == 1 and "disk is full" in done.stderr and done.stderr.count("\n") == 1, done.stderr
        assert contents(tmp_path / name) == before and shutil.disk_usage(tmp_path).free == free
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)

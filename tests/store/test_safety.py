"""Kills, races and a full disk, on real processes and on both engines."""

import shutil
import signal
import subprocess
import time
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from processes import NBSPARK, run, run_json, running, wait_for

import nbspark

pytestmark = pytest.mark.slow
LOCAL = []
SPARK = ["--master", "local[2]"]
DAYS = [reference.corpus(300, seed) for seed in range(3)]
GIVEN = ["--variant", "multinomial", "--alpha", "1", "--no-calibrate"]
TEXTS = [text for _, text in reference.corpus(30, 9)]


def scores(model):
    return model.predict_proba(TEXTS).tolist()


def scores_after(*days):
    return scores(reference.local_model([row for day in days for row in DAYS[day]]))


@pytest.fixture(scope="module")
def start(java, tmp_path_factory):
    """A folder with a file for each day, and a model of the first."""
    folder = tmp_path_factory.mktemp("start")
    for day, rows in enumerate(DAYS):
        pq.write_table(pa.table(list(zip(*rows, strict=True)), ["label", "text"]), folder / f"{day}.parquet")
    run_json("train", folder / "0.parquet", "--model", folder / "model", *GIVEN)
    return folder


@pytest.mark.parametrize(
    ("engine_flags", "command", "kills"),
    [
        pytest.param(LOCAL, "train", 3, id="local-train"),
        pytest.param(LOCAL, "update", 3, id="local-update"),
        pytest.param(SPARK, "update", 2, id="spark-update"),
        *(
            pytest.param(flags, command, 12, marks=pytest.mark.long)
            for flags in (LOCAL, SPARK)
            for command in ("train", "update")
        ),
    ],
)
def test_a_killed_run_leaves_the_old_model_or_the_new(start, tmp_path, engine_flags, command, kills):
    arguments = [command, start / "1.parquet", *(GIVEN if command == "train" else []), "--model"]
    old, new = scores_after(0), scores_after(1) if command == "train" else scores_after(0, 1)

    def save(name, seconds=None):
        """Kill the run so long after its first table appears, or else at its commit. Returns the time taken."""
        folder = shutil.copytree(start / "model", tmp_path / name)
        with running([*NBSPARK, *arguments, folder, *engine_flags], tmp_path / "log"):
            wait_for(lambda: any(path.is_dir() for path in folder.glob("data/000002-*/*")), step=0.002)
            began = time.monotonic()
            wait_for((folder / "versions/000002.json").exists, step=0.001) if seconds is None else time.sleep(seconds)
        return time.monotonic() - began

    whole = save("last")
    for at in range(kills - 1):
        save(f"kill-{at}", whole * at / (kills - 1))
    outcomes = {folder: scores(nbspark.load(folder)) for folder in tmp_path.iterdir() if folder.is_dir()}
    assert all(found in (old, new) for found in outcomes.values())
    assert old in outcomes.values() and new in outcomes.values()
    for folder, found in outcomes.items():
        if found == old:
            kept = shutil.copytree(folder, folder.with_suffix(".pruned"))
            is_claiming = any(kept.glob("claims/*-for-*"))  # then the next writer finishes its commit
            assert nbspark.prune(kept, keep=1)["leftovers"] == (0 if is_claiming else 1)
            assert scores(nbspark.load(kept)) == old
        run_json(*arguments, folder)
        nbspark.prune(folder, keep=1)
        assert scores(nbspark.load(folder)) == new


@pytest.mark.parametrize(
    ("second_engine", "races"),
    [
        pytest.param(LOCAL, 2, id="local"),
        pytest.param(SPARK, 1, id="spark"),
        pytest.param(LOCAL, 20, marks=pytest.mark.long),
        pytest.param(SPARK, 10, marks=pytest.mark.long),
    ],
)
def test_of_two_updates_at_once_one_wins(start, tmp_path, second_engine, races):
    for race in range(races):
        folder = shutil.copytree(start / "model", tmp_path / str(race))
        with ExitStack() as stack:
            runs = {}
            for day, flags in ((1, LOCAL), (2, second_engine)):
                command = [*NBSPARK, "update", start / f"{day}.parquet", "--model", folder, *flags]
                runs[day] = stack.enter_context(running(command, tmp_path / f"log{day}"))
                pause_once_begun(runs[day], folder, runs=day)
            assert not (folder / "versions/000002.json").exists(), "the two runs did not overlap"
            for process in runs.values():
                process.send_signal(signal.SIGCONT)
            while any(process.poll() is None for process in runs.values()):
                assert nbspark.load(folder).summary["documents"] in (300, 600)
                nbspark.prune(folder, keep=1)
                time.sleep(0.05)
        winner, loser = sorted(runs, key=lambda day: runs[day].returncode)
        assert (runs[winner].returncode, runs[loser].returncode) == (0, 1)
        assert "Another run" in (tmp_path / f"log{loser}").read_text()
        assert scores(nbspark.load(folder)) == scores_after(0, winner)


def pause_once_begun(process, folder, runs):
    wait_for(lambda: len(list(folder.glob("data/000002-*/lease.json"))) == runs, step=0.001)
    process.send_signal(signal.SIGSTOP)


@pytest.mark.parametrize(("engine_flags", "spare_kilobytes"), [(LOCAL, 0), (LOCAL, 8), (LOCAL, 40), (SPARK, 8)])
def test_a_full_disk(start, tmp_path, engine_flags, spare_kilobytes):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        folder = shutil.copytree(start / "model", tmp_path / "model")
        (tmp_path / "filler").write_bytes(bytes(shutil.disk_usage(tmp_path).free - spare_kilobytes * 1024))
        done = run("update", start / "1.parquet", "--model", folder, *engine_flags)
        assert done.returncode == 1 and "The disk is full" in done.stderr and done.stderr.count("\n") == 1
        assert scores(nbspark.load(folder)) == scores_after(0) and len(list(folder.glob("data/*"))) == 1
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)

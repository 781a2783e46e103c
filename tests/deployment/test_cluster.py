"""A standalone master and two workers, which lack nbspark and, where the test may arrange it, the driver's files."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import venv
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference
from processes import ROOT, free_port, is_listening, run, run_json, running, spark_tool, wait_for
from webhdfs import serving

import nbspark

pytestmark = pytest.mark.slow
ROWS = reference.corpus(2000)
COPIES = 8 * 60
GIVEN = ["--variant", "multinomial", "--alpha", "1", "--no-calibrate"]


def can_hide_files():
    return (
        bool(shutil.which("unshare")) and subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode == 0
    )


def python_without_nbspark(folder):
    """It has the dependencies: a path in a .pth file does not bring that folder's own .pth files, like our install."""
    venv.create(folder)
    (next(folder.glob("lib/*/site-packages")) / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "python"


@pytest.fixture(scope="module")
def cluster(java, tmp_path_factory):
    home, port = tmp_path_factory.mktemp("cluster"), free_port()
    private, url, log = home / "driver-only", f"spark://127.0.0.1:{port}", home / "master.log"
    (private / "store" / "docs").mkdir(parents=True)
    table = pa.table(list(zip(*ROWS, strict=True)), ["label", "text"])
    pq.write_table(table, private / "store" / "small.parquet")
    for part in range(8):
        pq.write_table(pa.concat_tables([table] * (COPIES // 8)), private / "store" / "docs" / f"{part}.parquet")
    hidden, mount = can_hide_files(), f'mount -t tmpfs none {private} && exec "$@"'
    hide = ["unshare", "-m", "sh", "-c", mount, "sh"] if hidden else []
    daemon, loopback = spark_tool("spark-class"), ["--host", "127.0.0.1", "--webui-port", 0]
    master = [daemon, "org.apache.spark.deploy.master.Master", *loopback, "--port", port]
    no_rest_server = {"SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false"}
    no_path = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with ExitStack() as stack:
        stack.enter_context(running(master, log, cwd=home, env=os.environ | no_rest_server))
        wait_for(lambda: is_listening(port), step=0.2)
        worker = [*hide, daemon, "org.apache.spark.deploy.worker.Worker", *loopback, "-c", 1, "-m", "1g", "-d"]
        workers = [
            stack.enter_context(running([*worker, home / f"w{n}", url], home / f"w{n}.log", cwd=home, env=no_path))
            for n in range(2)
        ]
        wait_for(lambda: log.read_text().count("Registering worker") == 2, step=0.2)
        properties = {
            "spark.pyspark.python": python_without_nbspark(home / "python"),
            "spark.pyspark.driver.python": sys.executable,
            "spark.ui.enabled": "false",
            "spark.sql.files.maxPartitionBytes": "2m",
            "spark.executorEnv.NUMBA_CACHE_DIR": home / "numba",
            "spark.executorEnv.XDG_CACHE_HOME": home / "cache",
        }
        flags = [f"--conf={key}={value}" for key, value in properties.items()]
        bare = [spark_tool("spark-submit"), "--master", url, *flags]
        package = shutil.make_archive(home / "nbspark", "zip", ROOT, "nbspark")
        store = stack.enter_context(serving(private / "store"))
        submit = [*bare, "--py-files", package]
        yield SimpleNamespace(bare=bare, submit=submit, store=store, private=private, workers=workers, hidden=hidden)


def busy_executor(cluster):
    """An executor whose Python worker has started."""
    for worker in cluster.workers:
        for executor in psutil.Process(worker.pid).children():
            with suppress(psutil.Error):
                if len(executor.children(recursive=True)) >= 2:
                    return executor
    return None


def test_counts_stay_exact_when_an_executor_dies(cluster, tmp_path):
    job = [ROOT / "jobs/train.py", f"{cluster.store}/docs", "--model", f"{cluster.store}/killed", *GIVEN]
    with running([*cluster.submit, *job], tmp_path / "log", cwd=tmp_path) as driver:
        wait_for(lambda: "Finished task 2.0" in (tmp_path / "log").read_text() or driver.poll() is not None, 300)
        os.kill(wait_for(lambda: busy_executor(cluster), 10).pid, signal.SIGKILL)
        assert driver.wait(600) == 0, (tmp_path / "log").read_text()[-3000:]
    assert "Lost executor" in (tmp_path / "log").read_text()
    counts = nbspark.load(cluster.private / "store" / "killed").counts
    terms, labels = counts.terms.take(counts.rows).to_pylist(), [counts.labels[at] for at in counts.classes]
    found = dict(zip(zip(terms, labels, strict=True), counts.values[:, 0].tolist(), strict=True))
    assert found == {pair: COPIES * occurrences for pair, (_, occurrences) in reference.pair_counts(ROWS).items()}


def test_the_jobs_on_a_file_system_that_is_not_local(cluster, tmp_path):
    def job(name, *arguments):
        model = "--model", f"{cluster.store}/model"
        return run_json(ROOT / f"jobs/{name}.py", *arguments, *model, program=cluster.submit, cwd=tmp_path)

    shutil.copy(ROOT / "examples/train.csv", cluster.private / "store")
    assert job("train", f"{cluster.store}/small.parquet")["calibration"]
    assert job("update", f"{cluster.store}/train.csv")["documents"] == 2048
    assert job("prune", "--keep", 1)["deleted"] == [1]
    assert job("predict", f"{cluster.store}/small.parquet", "--output", f"{cluster.store}/out")["documents"] == 2000
    written = pq.read_table(cluster.private / "store" / "out").to_pydict()
    assert written["prediction"] == nbspark.load(cluster.private / "store" / "model").predict(written["text"])


def test_a_model_on_the_drivers_own_disk_is_refused(cluster, tmp_path):
    if not cluster.hidden:
        pytest.skip("needs the right to make a mount namespace")
    job = ROOT / "jobs/train.py", f"{cluster.store}/small.parquet", "--model", cluster.private / "m"
    done = run(*job, program=cluster.submit, cwd=tmp_path)
    assert done.returncode == 1 and "every executor share" in done.stdout and not (cluster.private / "m").exists()


def test_an_output_on_the_drivers_own_disk_is_refused(cluster, tmp_path):
    if not cluster.hidden:
        pytest.skip("needs the right to make a mount namespace")
    model = ROOT / "tests/fixtures/format-1/exported.nbspark"
    job = ROOT / "jobs/predict.py", f"{cluster.store}/small.parquet", "--model", model
    done = run(*job, "--output", cluster.private / "scores.csv", program=cluster.submit, cwd=tmp_path)
    assert done.returncode == 2 and "do not share" in done.stdout, done.stdout[-2000:]
    assert [path.name for path in cluster.private.iterdir()] == ["store"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [([], "Python lacks 'nbspark'"), (["--conf=spark.pyspark.python=/no/python"], "cannot run '/no/python'")],
)
def test_an_unfit_worker_gets_a_remedy(cluster, tmp_path, flags, message):
    done = run(*flags, ROOT / "jobs/rank.py", f"{cluster.store}/small.parquet", program=cluster.bare, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stdout.splitlines()[-1], done.stdout[-2000:]

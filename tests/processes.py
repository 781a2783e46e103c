"""Real processes for tests: the command, and Spark servers on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NBSPARK = [sys.executable, "-m", "nbspark"]


def run(*arguments, program=NBSPARK, **options):
    return subprocess.run([*program, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options)


def run_json(*arguments, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return json.loads(done.stdout)


def spark_tool(name):
    import pyspark

    return str(Path(pyspark.__file__).parent / "bin" / name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=120, step=0.01):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(step)
    return found


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command, log, **options):
    """A process in a group of its own, which is killed whole at the end."""
    with open(log, "w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, start_new_session=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def connect_server(properties, folder):
    port = free_port()
    binding = {"spark.connect.grpc.binding.address": "127.0.0.1", "spark.connect.grpc.binding.port": port}
    flags = [part for key, value in (properties | binding).items() for part in ("--conf", f"{key}={value}")]
    server = ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "--master", "local[2]"]
    with running([spark_tool("spark-submit"), *server, *flags, "spark-internal"], folder / "log", cwd=folder):
        wait_for(lambda: is_listening(port), step=0.2)
        yield f"sc://127.0.0.1:{port}"

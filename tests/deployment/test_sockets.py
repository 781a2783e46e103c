import sys
import tempfile
from pathlib import Path

import pytest
from processes import run

from nbspark.spark.sockets import ENABLED, FOLDER, socket_properties


def test_sockets_lie_in_a_private_folder():
    assert Path(socket_properties({})[FOLDER]).stat().st_mode & 0o777 == 0o700


def test_the_users_choice_of_sockets_stands():
    assert socket_properties({ENABLED: "false"}) == {}
    assert socket_properties({FOLDER: "/sockets"}) == {}


def test_a_temporary_folder_too_long_for_sockets_leaves_spark_on_tcp(tmp_path, monkeypatch):
    deep = tmp_path / ("d" * 70)
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    assert socket_properties({}) == {}


@pytest.mark.slow
def test_a_sessions_workers_use_the_sockets_and_leave_no_folder(java):
    code = f"""
import os, nbspark
spark = nbspark.session("local[1]")
print(spark.conf.get({FOLDER!r}))
print(spark.sparkContext.range(1).map(lambda _: os.environ["PYTHON_WORKER_FACTORY_SOCK_DIR"]).collect()[0])
"""
    done = run("-c", code, program=[sys.executable])
    assert done.returncode == 0, done.stderr
    ours, workers = done.stdout.split()
    assert ours == workers and not Path(ours).exists()

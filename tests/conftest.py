import json
import os
import sys
from pathlib import Path

import pandas  # noqa: F401  The command hides pandas from pyarrow unless it is loaded already.
import pytest
from processes import connect_server

from nbspark.cli import main
from nbspark.spark.java import provide_java

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="run the Spark tests through a Spark Connect server")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts Spark is slow, unless it is one of the core tests."""
    for item in items:
        engines = getattr(item, "callspec", None) and item.callspec.params
        on_spark = engines and "spark" in (engines.get("engine"), engines.get("call_both"))
        if (on_spark or "java" in item.fixturenames) and not item.get_closest_marker("core"):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def java():
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    provide_java()


@pytest.fixture(scope="session")
def spark(java, request, tmp_path_factory):
    """One session for all tests, with Spark's own defaults, as a library caller would have it."""
    from pyspark.sql import SparkSession

    properties = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    if request.config.getoption("--connect"):
        with connect_server(properties, tmp_path_factory.mktemp("connect")) as url:
            session = SparkSession.builder.remote(url).getOrCreate()
            yield session
            session.stop()
    else:
        session = SparkSession.builder.master("local[2]").config(map=properties).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public corpora are not in ../shared")
    return SHARED


@pytest.fixture(params=["local", "spark"])
def engine(request):
    if request.param == "local":
        from nbspark.engine.local import LocalEngine

        return LocalEngine()
    from nbspark.spark.engine import SparkEngine

    return SparkEngine(request.getfixturevalue("spark"))


@pytest.fixture
def call(capsys, monkeypatch, tmp_path):
    """Run the command in this process, in tmp_path. Gives its JSON, its error message or its output."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, status=0):
        try:
            main(list(map(str, arguments)))
            ended = 0
        except SystemExit as exit:
            ended = exit.code
        out, err = capsys.readouterr()
        assert ended == status, err or out
        if "--json" in arguments and status in (0, 3):
            return json.loads(out)
        return err if status else out

    return invoke


@pytest.fixture
def call_on_spark(call, spark, monkeypatch):
    from nbspark.cli.run import Run
    from nbspark.spark.engine import SparkEngine

    def invoke(*arguments, status=0):
        with monkeypatch.context() as patch:
            patch.setattr(Run, "engine", SparkEngine(spark))
            return call(*arguments, status=status)

    return invoke


@pytest.fixture(params=["local", "spark"])
def call_both(request):
    return request.getfixturevalue("call" if request.param == "local" else "call_on_spark")

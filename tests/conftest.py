import os
import sys
from pathlib import Path

import pytest
from processes import connect_server

from nbspark.spark.java import provide_java

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="run the Spark tests through a Spark Connect server")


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

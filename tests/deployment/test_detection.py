"""Which arguments and settings mean Spark, and what its failures are taken to mean."""

import pytest

from nbspark.errors import InputError, ModelError, TooLargeError
from nbspark.spark.daemon import without_archives
from nbspark.spark.detection import means_spark, read_properties
from nbspark.spark.failures import gist, recognize, root_cause

TABLE = "s3a://b/m/data/000002-0123456789ab/counts"


@pytest.fixture(autouse=True)
def _no_site(monkeypatch):
    for name in ("SPARK_HOME", "SPARK_CONF_DIR", "SPARK_REMOTE", "HADOOP_CONF_DIR", "YARN_CONF_DIR"):
        monkeypatch.delenv(name, raising=False)


def test_local_files_alone_need_no_spark():
    assert not means_spark({"conf": (), "master": None}, ["a.csv", "file:///m", "2026-03-01T10:00.csv", "C:/m"])
    assert means_spark({}, ["a.csv", "s3a://bucket/m"])


@pytest.mark.parametrize("name", ["master", "conf", "table", "where", "output_table"])
def test_sparks_options_mean_spark(name):
    assert means_spark({name: "x"}, ["a.csv"])


@pytest.mark.parametrize("variable", ["PYSPARK_GATEWAY_PORT", "SPARK_REMOTE"])
def test_spark_submit_and_connect_mean_spark(monkeypatch, variable):
    monkeypatch.setenv(variable, "1")
    assert means_spark({}, ["a.csv"])


def test_a_default_file_system_means_spark_for_paths_with_no_scheme(tmp_path, monkeypatch):
    setting = "<property><name>fs.defaultFS</name><value> hdfs://name </value></property>"
    (tmp_path / "core-site.xml").write_text(f"<configuration>{setting}</configuration>")
    monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    assert means_spark({}, ["m"])
    assert not means_spark({}, ["file:/m"])
    (tmp_path / "spark-defaults.conf").write_text("spark.hadoop.fs.defaultFS file:///\n")
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    assert not means_spark({}, ["m"])


def test_properties_files(tmp_path):
    (tmp_path / "p").write_text("# spark.a 0\nspark.b   -Dx=1 -Dy \nspark.c=1,\\\n  2\n\n  spark.d : x:y\n")
    assert read_properties(tmp_path / "p") == {"spark.b": "-Dx=1 -Dy", "spark.c": "1,2", "spark.d": "x:y"}


def test_the_sites_settings_win_over_ours(tmp_path, monkeypatch):
    from nbspark.spark.session import default_properties

    (tmp_path / "spark-defaults.conf").write_text("spark.driver.memory 3g\n")
    assert "spark.driver.memory" in default_properties(None)
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    assert "spark.driver.memory" not in default_properties(None)


def test_a_workers_error_keeps_its_class_and_message():
    found = recognize('Traceback:\n  File "w.py"\nnbspark.errors.TooLargeError: No space left on device.\n\tat Java')
    assert type(found) is TooLargeError
    assert str(found) == "No space left on device."


@pytest.mark.parametrize(
    ("file", "cause", "kind"),
    [
        (f"{TABLE}/part-0.parquet", "ParquetDecodingException: bad page", ModelError),
        ("s3a://b/in.parquet", "RuntimeException: in.parquet is not a Parquet file", InputError),
        (f"{TABLE}/part-0.parquet", "SocketTimeoutException: Read timed out", type(None)),
    ],
)
def test_only_wrong_bytes_are_called_damage(file, cause, kind):
    assert type(recognize(f"Encountered error while reading file {file}. \nCaused by: {cause}")) is kind


def test_javas_wrapping_is_stripped():
    error = Exception(
        "An error occurred while calling o12.save.\n: org.apache.spark.SparkException: Job aborted. More.\n\tat A\n"
        "Caused by: java.net.SocketTimeoutException: Read timed out\n\tat B"
    )
    assert gist(error) == "Job aborted."
    assert root_cause(error) == "java.net.SocketTimeoutException: Read timed out"


def test_workers_skip_the_zip_of_pyspark_only_where_it_copies_an_installed_package():
    installed = ["/app", "/env/pyspark/python/lib/pyspark.zip", "/env/pyspark/jars/core.jar", "/user.zip", "/env"]
    assert without_archives(installed) == ["/app", "/user.zip", "/env"]
    site = ["/app", "/opt/spark/python/lib/pyspark.zip", "/opt/spark/jars/core.jar", "/env"]
    assert without_archives(site) == site

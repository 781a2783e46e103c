"""Whether a command needs Spark. This is decided before pyspark is imported, and holds for every command alike."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
lazy from xml.etree import ElementTree

from nbspark.errors import InputError
from nbspark.files.locations import is_remote

SPARK_OPTIONS = ("master", "conf", "table", "where", "output_table")
PATH_OPTIONS = ("model", "output", "report", "gate", "validation", "skip_bad_rows")  # a remote one means Spark
_DEFAULT_FILE_SYSTEM_KEYS = ("fs.defaultFS", "fs.default.name")


def means_spark(options: Mapping[str, Any], paths: Iterable[str | os.PathLike[str]]) -> bool:
    """`options` are those that the user gave, by field name. `paths` are all that the command reads or writes."""
    if is_submitted() or os.environ.get("SPARK_REMOTE") or any(options.get(name) for name in SPARK_OPTIONS):
        return True
    names = [os.fspath(path) for path in paths]
    if any(is_remote(name) for name in names):
        return True
    return any(not name.startswith("file:") for name in names) and is_remote(default_file_system())


def is_submitted() -> bool:
    """Whether spark-submit started this process."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def default_file_system() -> str:
    """Where the site's settings put a path that has no scheme, looked up in the order that Spark uses."""
    properties = site_properties()
    for key in _DEFAULT_FILE_SYSTEM_KEYS:
        if found := properties.get(f"spark.hadoop.{key}"):
            return found
    for folder in (_spark_conf_folder(), os.environ.get("HADOOP_CONF_DIR"), os.environ.get("YARN_CONF_DIR")):
        if folder and (file := Path(folder, "core-site.xml")).is_file():
            settings = _read_hadoop_settings(file)
            return next((settings[key] for key in _DEFAULT_FILE_SYSTEM_KEYS if key in settings), "file:///")
    return "file:///"


def site_properties() -> dict[str, str]:
    """What the site's spark-defaults.conf sets."""
    folder = _spark_conf_folder()
    if not folder or not (file := Path(folder, "spark-defaults.conf")).is_file():
        return {}
    return read_properties(file)


def read_properties(file: Path) -> dict[str, str]:
    """Spark's properties in a file of lines such as `spark.key value` or `spark.key=value`."""
    text = re.sub(r"\\\r?\n\s*", "", file.read_text("utf-8", "replace"))  # a backslash continues a line
    return dict(re.findall(r"^[ \t]*(spark\.[^\s=:]+)[ \t=:]+(.*?)\s*$", text, re.M))


def _spark_conf_folder() -> str | None:
    home = os.environ.get("SPARK_HOME")
    return os.environ.get("SPARK_CONF_DIR") or (home and os.path.join(home, "conf"))


def _read_hadoop_settings(file: Path) -> dict[str, str]:
    try:
        found = ElementTree.parse(file).iter("property")
    except ElementTree.ParseError as error:
        raise InputError(f"{file} is not valid XML ({error}). Correct it, or unset HADOOP_CONF_DIR.") from None
    return {setting.findtext("name", "").strip(): setting.findtext("value", "").strip() for setting in found}

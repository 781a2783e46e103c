"""Compiled kernels must follow the installed code, and run wherever the package does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import nbspark

pytestmark = pytest.mark.slow
PACKAGE = Path(nbspark.__file__).parent
PROGRAM = """
import pyarrow as pa
from nbspark.text.normalize import nfkc
from nbspark.text.strings import Strings
print(ascii(nfkc(Strings.of(pa.array(["e\\u0301"]))).to_list()[0]))
"""


def normalize(path, **environment):
    """Run a kernel that inlines `decode` from another file."""
    inherited = {name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    variables = inherited | {name: str(value) for name, value in environment.items()} | {"PYTHONPATH": str(path)}
    return subprocess.check_output([sys.executable, "-c", PROGRAM], env=variables, cwd=path.parent, text=True).strip()


@pytest.fixture
def installed(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "site" / "nbspark", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path / "site"


def test_an_upgrade_that_changes_only_an_inlined_function_takes_effect(installed, tmp_path):
    assert normalize(installed, HOME=tmp_path) == r"'\xe9'"
    source = installed / "nbspark" / "text" / "strings.py"
    source.write_text(source.read_text().replace("return (lead & 0x1F) << 6 | second,", "return 97,"))
    assert normalize(installed, HOME=tmp_path) == r"'e\u0301'"


def test_a_zipped_package_runs_with_a_home_that_cannot_be_written(installed, tmp_path):
    archive = Path(shutil.make_archive(tmp_path / "code", "zip", installed))
    home = tmp_path / "home"
    home.touch()  # not even root can make a folder in a file
    assert normalize(archive, HOME=home, NUMBA_CACHE_DIR=tmp_path / "cache") == r"'\xe9'"
    assert any(path.is_file() for path in (tmp_path / "cache").rglob("*"))
    assert normalize(archive, HOME=home) == r"'\xe9'"

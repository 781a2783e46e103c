import os
import shutil
import sys
from pathlib import Path

import pytest
from processes import ROOT

PROGRAMS = {
    "nbspark": "from nbspark.cli import program as main",
    "nbspark-submit": "from nbspark.cli.submit import main",
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A working folder like a checkout, with nbspark's programs in bin/, which is first on the PATH."""
    for name in ("examples", "jobs", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name)
    (tmp_path / "bin").mkdir()
    for name, entry in PROGRAMS.items():
        (tmp_path / "bin" / name).write_text(f"#!{sys.executable}\n{entry}\nmain()\n")
        (tmp_path / "bin" / name).chmod(0o755)
    folders = [tmp_path / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    monkeypatch.delenv("SPARK_HOME", raising=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path

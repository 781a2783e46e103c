"""The examples in the README and the docs run as written."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from processes import ROOT, run

import nbspark


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name in ("examples", "jobs", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(spark, checkout, page):
    names = {"spark": spark}
    exec("\n".join(blocks(page, "python")), names)
    assert names["model"].predict(["I forgot my password", "快递还没到"]) == ["login", "delivery"]


@pytest.mark.slow
def test_the_readmes_commands(java, checkout):
    install, _, others = blocks("README.md", "sh")
    done = run("-ec", install[install.index("nbspark train") :] + others, program=["bash"])
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert [version["documents"] for version in nbspark.inspect("models/tickets")["versions"]] == [48, 66, 48]


@pytest.mark.long
def test_the_nightly_script(java, checkout):
    for day in ("2026-01-01", "2026-04-01"):
        shutil.copytree("examples", f"in/day={day}", ignore=shutil.ignore_patterns("test.csv"))
    assert run("train", "in/day=2026-01-01", "--model", "m", "--batch", "2026-01-01").returncode == 0
    environment = os.environ | {"MODEL": "m", "INPUT": "in", "FIRST_DAY": "2026-01-01"}
    done = run("2026-04-01", program=["conf/nightly.sh"], env=environment)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert [batch["id"] for batch in nbspark.inspect("m")["batches"]] == ["2026-04-01"]


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page, target)

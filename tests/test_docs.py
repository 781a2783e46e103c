"""The examples in the README and the docs run as written."""

import os
import re
import shlex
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


def test_python_examples(java, checkout):
    """In a process of its own, since `nbspark.session()` would change the settings of the tests' session."""
    code = "\n".join([*blocks("README.md", "python"), *blocks("docs/python.md", "python")])
    done = run("-c", f"{code}\nprint(model.predict(['I forgot my password', '快递还没到']))", program=[sys.executable])
    assert done.stdout.endswith("['login', 'delivery']\n"), done.stderr[-2000:]


def test_the_readmes_commands(java, checkout):
    install, submit, _, others = blocks("README.md", "sh")
    done = run("-ec", install[install.index("nbspark train") :] + submit + others, program=["bash"])
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert [version["documents"] for version in nbspark.inspect("models/tickets")["versions"]] == [192, 192, 210]
    local, submitted = (nbspark.load("models/tickets", version) for version in (1, 2))
    assert local.summary["calibration"] and local.to_bytes() == submitted.to_bytes()


def test_the_manual_shows_what_train_and_explain_print(call, checkout):
    for shown in blocks("docs/commands.md", "console"):
        command, *lines = shown.splitlines()
        assert set(lines) - {"..."} <= set(call(*shlex.split(command)[2:]).splitlines())


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

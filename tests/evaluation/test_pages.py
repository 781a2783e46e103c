"""The pages on evaluation and on tagging run as written, and print what they show."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from processes import ROOT


@pytest.fixture
def run_page(call, tmp_path):
    """Run a page's `$` commands in order. Every line shown under one must be in its output."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    def output_of(program, *arguments):
        if program == "head":
            return "\n".join(Path(arguments[1]).read_text("utf-8").splitlines()[: -int(arguments[0])])
        return call(*arguments)

    def run(name):
        page = (ROOT / "docs" / name).read_text("utf-8")
        steps = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", page, re.M)
        for command, shown in steps:
            printed = output_of(*shlex.split(command)).splitlines()
            assert [line for line in shown.splitlines() if line != "..." and line not in printed] == [], command
        return page, len(steps)

    return run


def test_tagging_with_several_labels(run_page, tmp_path):
    page, steps = run_page("how-to/tag-with-several-labels.md")
    assert steps == 7 and "micro F1" in (tmp_path / "tags.html").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)\n```", page, re.S)
    *setup, last = code.splitlines()
    names = {}
    exec("\n".join(setup), names)
    assert repr(eval(last, names)) == last.split("# ")[1]


def test_evaluating_ranking_and_auditing(run_page):
    assert run_page("evaluation.md")[1] == 4

"""The examples in the README and the docs run as written, and print what the pages show."""

import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from processes import ROOT, run

import nbspark
from nbspark.cli import main

SHOWN_FOLDER = "/home/you/nbspark"  # stands for the checkout where a page shows a full path


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for name in ("examples", "jobs", "conf"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def steps(page):
    """Each `$` command of a page, with the output that is shown under it."""
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks(page, "console")), re.M)


def comparable(text):
    """Without what differs between runs: the folder, times, file sizes, a float's last digits and line wrapping."""
    text = text.replace(str(Path.cwd()), SHOWN_FOLDER)
    text = re.sub(r"\d{4}-\d\d-\d\dT[\d:+]+|[\d,]+(?= bytes)", "_", text)
    return " ".join(re.sub(r"(\.\d{6})\d+", r"\1", text).split())


def assert_shows(shown, printed):
    """What is shown was printed, in that order. A line of `...` stands for any output."""
    assert ("Error: " in printed) == ("Error: " in shown), printed
    rest = comparable(printed)
    for part in map(comparable, re.split(r"^\.\.\.$", shown, flags=re.M)):
        assert part in rest, printed
        rest = rest[rest.index(part) + len(part) :]


def with_checks(code):
    """A line that ends in a comment with a value, such as `model.labels  # ['a', 'b']`, must give that value."""
    return re.sub(
        r"^(.+?)  # ([\['\d].*)$", lambda line: f"assert (found := {line[1]}) == {line[2]}, found", code, flags=re.M
    )


def test_python_examples(java, checkout):
    """In a process of its own, since `nbspark.session()` would change the settings of the tests' session."""
    pages = ("README.md", "docs/tokens.md", "docs/python.md")
    code = "\n".join(block for page in pages for block in blocks(page, "python"))
    done = run("-c", with_checks(code), program=[sys.executable])
    assert done.returncode == 0, done.stderr[-2000:]
    assert_shows("".join(blocks("docs/python.md", "text")), done.stdout)


def test_the_readmes_commands(java, checkout):
    install, submit, *_ = blocks("README.md", "sh")
    on_a_laptop, submitted, *_ = blocks("README.md", "text")
    first_screen = [(install[install.index("nbspark train") :], on_a_laptop), (submit, submitted)]
    for command, shown in [*first_screen, *steps("README.md")]:
        done = run("-ec", command, program=["bash"])
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        assert_shows(shown, done.stdout)
    local, on_spark = (nbspark.load("models/tickets", version) for version in (1, 2))
    assert local.summary["calibration"] and local.to_bytes() == on_spark.to_bytes()


@pytest.mark.parametrize("name", ["commands", "inputs", "outputs", "models", "method", "refinement"])
def test_a_page_shows_what_its_commands_print(name, checkout, capsys):
    found = steps(f"docs/{name}.md")
    assert found
    for command, shown in found:
        if command.startswith("nbspark "):
            with suppress(SystemExit):
                main(shlex.split(command)[1:])
            printed = "".join(capsys.readouterr())
        else:
            printed = run("-ec", command, program=["bash"], check=True).stdout
        assert_shows(shown, printed)


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]

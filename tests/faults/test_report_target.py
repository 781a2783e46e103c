"""A report never replaces a document that the run reads."""

import pytest

PAGES = {"good/a.html": "<p>tasty and fresh</p>", "bad/b.html": "<p>cold and stale</p>"}


@pytest.fixture
def pages(tmp_path):
    for name, text in PAGES.items():
        (tmp_path / "pages" / name).parent.mkdir(parents=True)
        (tmp_path / "pages" / name).write_text(text)
    (tmp_path / "link").symlink_to("pages")
    (tmp_path / "link.html").symlink_to("pages/good/a.html")
    return tmp_path / "pages"


@pytest.mark.parametrize("command", ["evaluate", "train"])
@pytest.mark.parametrize(
    ("source", "report"),
    [
        ("pages", "pages/good/a.html"),
        ("pages", "link/good/a.html"),
        ("link", "pages/good/a.html"),
        ("pages", "link.html"),
    ],
)
def test_a_report_that_names_an_input_document_is_refused(call, pages, command, source, report):
    call("train", "pages", "--model", "m")
    assert "which this run reads" in call(command, source, "--model", "m", "--report", report, status=2)
    assert (pages / "good/a.html").read_text() == PAGES["good/a.html"]


def test_a_report_replaces_an_earlier_one(call, pages, tmp_path):
    call("train", "pages", "--model", "m")
    (tmp_path / "r.html").write_text("yesterday's")
    call("evaluate", "pages", "--model", "m", "--report", "r.html")
    assert "<title>nbspark evaluation" in (tmp_path / "r.html").read_text("utf-8")

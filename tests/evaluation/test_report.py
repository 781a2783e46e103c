import os
import re
import shutil
from html.parser import HTMLParser

import pytest
import reference
from processes import run

import nbspark

HOSTILE = "<script>document.title='taken'</script><img src=x onerror=\"document.title='taken'\">"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.marks, self.text, self._mark = [], {}, "", None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self._mark = dict(attributes)["class"] if tag == "mark" else None

    def handle_data(self, data):
        self.text += data
        if self._mark:
            self.marks[data], self._mark = self._mark, None


@pytest.fixture(scope="module")
def report(spark, tmp_path_factory):
    path, label = tmp_path_factory.mktemp("report") / "report.html", f'"{HOSTILE}$x$'
    model = nbspark.train(reference.frame(spark, [("好评", "很好 tasty"), (label, "太慢 cold cold")]))
    nbspark.evaluate(
        model, reference.frame(spark, [("好评", f"Cold scold tasty {HOSTILE} 太慢"), ("new", "x")]), report=path
    )
    return path


def test_the_page_stands_alone_and_highlights_both_sides(report):
    source = report.read_text("utf-8")
    page = Page(source)
    assert page.tags.count("svg") == 2 and not {"script", "img", "link"} & set(page.tags)
    assert not re.search(r'href="(?!#)|url\((?!#)', source)
    assert page.marks["Cold"] in ("s1", "s2", "s3") and page.marks["tasty"].startswith("s-") and "太慢" in page.marks
    assert "cold" not in page.marks


def test_users_text_stays_text_in_a_browser(report, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    shown = run(
        "--headless", *quiet, *as_root, f"--user-data-dir={tmp_path}", "--dump-dom", report.as_uri(), program=[chromium]
    ).stdout
    page = Page(shown)
    assert "<title>nbspark evaluation</title>" in shown and not {"script", "img"} & set(page.tags)
    assert HOSTILE in page.text and "好评" in page.text

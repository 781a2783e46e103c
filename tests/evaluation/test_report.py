import os
import re
import shutil
from html.parser import HTMLParser

import pyarrow as pa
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


def table(rows):
    return pa.table({"label": [label for label, _ in rows], "text": [text for _, text in rows]})


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path, label = tmp_path_factory.mktemp("report") / "report.html", f'"{HOSTILE}$x$'
    model = nbspark.train(table([("好评", "很好 tasty"), (label, "太慢 cold cold")]))
    documents = table([("好评", f"Cold scold tasty {HOSTILE} 太慢"), ("new", "x"), (label, "cold"), (label, "")])
    nbspark.evaluate(model, documents, report=path)
    return path


def test_the_page_stands_alone_and_highlights_both_sides(report):
    source = report.read_text("utf-8")
    page = Page(source)
    assert source.count('<svg class="plot"') == 3 and not {"script", "img", "link"} & set(page.tags)
    assert not re.search(r'href="(?!#)|url\((?!#)', source)
    assert page.marks["Cold"] in ("s1", "s2", "s3") and page.marks["tasty"].startswith("s-") and "太慢" in page.marks
    assert "cold" not in page.marks


def test_each_mistake_has_its_path_or_row(engine, tmp_path):
    model = nbspark.train(table([("a", "apple"), ("b", "berry")]))
    (tmp_path / "rows.csv").write_text("label,text\na,apple\n,unlabelled\na,berry\nb,berry\n")
    for name in ("a/right.txt", "b/wrong.txt"):
        (tmp_path / "docs" / name).parent.mkdir(parents=True)
        (tmp_path / "docs" / name).write_text("apple")
    for source, origin in [("rows.csv", r"rows\.csv\W+row 3$"), ("docs", r"docs/b/wrong\.txt$")]:
        nbspark.evaluate(model, tmp_path / source, report=tmp_path / "r.html", spark=engine)
        (found,) = re.findall(r'class="origin">(.*?)<', (tmp_path / "r.html").read_text("utf-8"))
        assert re.search(origin, found)


def test_training_reports_on_held_out_documents(tmp_path):
    rows = reference.corpus(400)
    (tmp_path / "rows.tsv").write_text("".join(f"{label}\t{text}\n" for label, text in [("label", "text"), *rows]))
    model = nbspark.train(tmp_path / "rows.tsv", refine=True, report=tmp_path / "r.html")
    source = (tmp_path / "r.html").read_text("utf-8")
    assert "held-out" in source and "refined" in source
    assert f"<b>{model.summary['validation']['score']:.1%}</b>accuracy" in source
    mistakes = re.findall(r'row (\d+)</small></p>\s*(<div class="text".*?</div>)', source, re.S)
    assert len(mistakes) == 12 and all(Page(text).text == rows[int(row) - 1][1] for row, text in mistakes)


def test_several_labels(tmp_path):
    model = nbspark.train(table([(["red"], "cherry"), (["round"], "ball"), (["red", "round"], "cherry ball")] * 3))
    nbspark.evaluate(model, table([(["red"], "ball"), ([], "cherry"), (["new"], "")]), report=tmp_path / "r.html")
    page = Page((tmp_path / "r.html").read_text("utf-8"))
    assert "micro F1" in page.text and "Labelled with nothing" in page.text and page.marks["ball"] == "s3"


@pytest.mark.slow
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

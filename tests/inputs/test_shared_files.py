"""Public corpora as people saved them, against Python's own csv and json."""

import csv
import json
import tarfile
from collections import Counter

import pytest

NUMBERED = {"no_header": True, "label_col": "1", "text_col": "2"}


@pytest.mark.parametrize(
    ("name", "options", "dialect", "documents", "classes"),
    [
        ("banking77.csv", {"label_col": "category"}, {}, 10_003, 77),
        ("sms.tsv", NUMBERED, {"delimiter": "\t", "quoting": csv.QUOTE_NONE}, 5574, 2),
        ("sms-cp1252.csv", {"label_col": "v1", "text_col": "v2", "encoding": "cp1252"}, {}, 5572, 2),
        ("restaurants-gb18030.csv", {"label_col": "star", "text_col": "comment", "encoding": "gb18030"}, {}, 2000, 4),
        ("german-news.csv", NUMBERED, {"delimiter": ";", "quotechar": "'"}, 1028, 9),
        (
            "thucnews.txt",
            {"no_header": True, "label_col": "2", "text_col": "1"},
            {"delimiter": "\t", "quoting": csv.QUOTE_NONE},
            10_000,
            10,
        ),
    ],
)
def test_tables(shared, parse, name, options, dialect, documents, classes):
    rows = parse(shared / "files" / name, **options)
    with open(shared / "files" / name, encoding=options.get("encoding", "utf-8"), newline="") as file:
        expected = list(csv.reader(file, **dialect))[0 if "no_header" in options else 1 :]
    assert [list(row.values()) for row in rows] == expected
    assert (len(rows), len({row[options["label_col"]] for row in rows})) == (documents, classes)


def test_json_lines(shared, parse):
    path = shared / "files" / "tnews.json"
    assert parse(path, text_col="sentence") == [json.loads(line) for line in path.read_bytes().splitlines()]


def test_class_folders(shared, parse, tmp_path):
    with tarfile.open(shared / "files" / "weibo-folders-gbk.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    rows = parse(tmp_path / "train", encoding="gb18030")
    assert (len(rows), Counter(row["label"] for row in rows)["体育"]) == (3306, 1337)
    assert all(row["text"] == (tmp_path / row["path"]).read_bytes().decode("gb18030") for row in rows)


def test_several_labels_a_line(shared, parse):
    rows = parse(shared / "files" / "cooking.fasttext.txt")
    assert (len(rows), sum(len(row["label"]) > 1 for row in rows)) == (3000, 2251)

"""JSON, lines, fastText, workbooks and folders, with no JVM."""

import json

import pytest

from nbspark.errors import InputError

RECORDS = [{"text": "好\u2028", "label": 1}, {"text": None, "label": 2}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def labelled(rows):
    return [(row.get("label"), row["text"]) for row in rows]


@pytest.mark.parametrize("name", ["a.json", "a.JSONL", "a.txt"])
@pytest.mark.parametrize("content", [LINES, "\ufeff" + LINES.replace("\n", "\r\n \n"), json.dumps(RECORDS, indent=1)])
def test_json_lines_and_arrays_under_any_name(save, parse, name, content):
    assert parse(save(name, content)) == RECORDS


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ([1, 2.5], [1.0, 2.5]),
        ([5, "5", True], ["5", "5", "true"]),
        ([2**70, 1], [str(2**70), "1"]),
        ([["a"], [], None], [["a"], [], None]),
        ([{"a": 1}, {"b": "x"}], [{"a": 1, "b": None}, {"a": None, "b": "x"}]),
        ([{"a": 1}, "x"], ['{"a": 1}', "x"]),
        ([{}, None], ["{}", None]),
        (["cut \ud83d", float("nan")], ["cut \ufffd", None]),
    ],
)
def test_json_values_keep_their_type_or_become_text(save, parse, written, read):
    path = save("a.jsonl", "\n".join(json.dumps({"text": "x", "value": value}) for value in written))
    assert [row["value"] for row in parse(path, labelled=False)] == read


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LINES + '{"text": "cut\n', r"Line 3 .*not valid JSON.*cut"),
        (LINES + "7\n", r"Line 3 .*not a JSON object"),
        ('[\n{"text": "x"},\n{"text": oops}]', r"Line 3 .*oops"),
        (LINES + '{"Text": "x", "label": 1}', "several ways"),
        ('{"text": {"0": "x"}, "label": {"0": "a"}}', "orient='records'"),
        ('{"body": "x", "label": 1}', "has: body, label. Set --text-col"),
    ],
)
def test_json_refusals(save, parse, content, message):
    with pytest.raises(InputError, match=message):
        parse(save("a.json", content))


def test_broken_json_can_be_skipped(save, parse, bad_lines):
    path = save("a.jsonl", "{oops\n" + LINES)
    assert (bad_lines(path), parse(path, skip_bad_rows="bad")) == ([1], RECORDS)


def test_plain_lines_keep_blank_ones(save, parse):
    rows = parse(save("a.txt", 'one, "two"\r\n\nthree'), labelled=False)
    assert [row["text"] for row in rows] == ['one, "two"', "", "three"]


@pytest.mark.parametrize("content", ["hello\t1\nthere\t2\n", "id,text\n1,x\n"])
def test_lines_that_could_be_a_table(save, parse, content):
    path = save("a.txt", content)
    with pytest.raises(InputError, match="--format lines"):
        parse(path, labelled=False)
    assert len(parse(path, labelled=False, format="lines")) == 2


def test_fasttext(save, parse):
    path = save("a.train", "__label__a one two\n\nthree __label__b\nnone x__label__c\n")
    assert labelled(parse(path)) == [("a", "one two"), ("b", "three"), (None, "none x__label__c")]


def test_several_fasttext_labels_however_late(save, parse):
    path = save("a.txt", "__label__a one\n" * 5000 + "__label__a __label__b two\n")
    assert labelled(parse(path))[-2:] == [(["a"], "one"), (["a", "b"], "two")]


def test_workbook(tmp_path, save, parse):
    pytest.importorskip("python_calamine")
    book, path = pytest.importorskip("openpyxl").Workbook(), tmp_path / "a.xlsx"
    for row in [["Report"], ["text", "label"], ["x\ny", 5], [], [None, "01"]]:
        book.active.append(row)
    book.save(path)
    assert labelled(parse(path)) == labelled(parse(path, skip_rows=1)) == [("5", "x\ny"), ("01", "")]
    for row in [["text", "label"], ["z", "b"]]:
        (book["More"] if "More" in book else book.create_sheet("More")).append(row)
    book.save(path)
    with pytest.raises(InputError, match="--sheet"):
        parse(path)
    assert labelled(parse(path, sheet="More")) == [("b", "z")]
    with pytest.raises(InputError, match="not a readable workbook"):
        parse(save("b.xlsx", path.read_bytes()[:500]))


def test_a_label_merged_down_several_rows_belongs_to_each(tmp_path, parse):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [[], [None, "label", "text"], [None, "a", "x"], [None, None, "y"], [None, None, "z"]]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(tmp_path / "a.xlsx")
    assert [(label or None, text) for label, text in labelled(parse(tmp_path / "a.xlsx"))] == [
        ("a", "x"), ("a", "y"), (None, "z"),
    ]  # fmt: skip


def test_folder_per_class(tmp_path, save, parse):
    for name, text in {"体育/1.txt": "球\r\n", "体育/_2": "", "b/license.txt": "x", "notes.txt": "y"}.items():
        save(name, text.encode("gbk"))
    save("b/.DS_Store", b"\xff")
    rows = parse(tmp_path, encoding="gbk")
    assert labelled(rows) == [("b", "x"), (None, "y"), ("体育", "球\r\n"), ("体育", "")]
    assert rows[0]["path"] == str(tmp_path / "b" / "license.txt")
    assert labelled(parse(tmp_path / "b")) == [("b", "x")]
    assert labelled(parse(tmp_path / "b", labelled=False)) == [(None, "x")]
    both = parse(tmp_path / "b", tmp_path / "体育", labelled=False, encoding="gbk")
    assert [row["label"] for row in both] == ["b", "体育", "体育"]


def test_deeper_folders_leave_the_class_unclear(tmp_path, save, parse):
    save("train/spam/1.txt", "x")
    with pytest.raises(InputError, match="--format folders"):
        parse(tmp_path)
    assert labelled(parse(tmp_path, format="folders")) == [("train", "x")]
    assert labelled(parse(tmp_path, labelled=False)) == [(None, "x")]


def test_folder_of_tables(tmp_path, save, parse):
    for name in ("label=a%2Fb/part-00000.csv", "_SUCCESS", "README.md"):
        save(name, "text\nx\n")
    save("_DONE", "")
    assert labelled(parse(tmp_path)) == [("a/b", "x")]
    save("notes.txt", "y")
    with pytest.raises(InputError, match="both tables"):
        parse(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "found"),
    [("[x] 中/1.csv", "1"), ("[x] 中/*.csv", "12"), ("*/{3,1}.csv", "31"), ("**/[23].csv", "23")],
)
def test_globs_and_names_that_look_like_them(tmp_path, save, parse, pattern, found):
    for name in ("[x] 中/1.csv", "[x] 中/2.csv", "y/3.csv"):
        save(name, f"text\n{name[-5]}\n")
    assert "".join(row["text"] for row in parse(tmp_path / pattern, labelled=False)) == found


def test_paths_with_nothing_to_read(tmp_path, save, parse):
    with pytest.raises(InputError, match="holds no files"):
        parse(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        parse(tmp_path / "*.csv")
    with pytest.raises(InputError, match="Unpack it"):
        parse(save("a.tar.gz", "x"))
    save("delta/_delta_log/0.json", "{}")
    with pytest.raises(InputError, match="--table"):
        parse(tmp_path / "delta")

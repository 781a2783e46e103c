"""The text, labels and weights that the workflows are given, and how files are shared among splits."""

import json

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from nbspark.engine.local import LocalEngine
from nbspark.errors import InputError
from nbspark.inputs import reading, sources
from nbspark.inputs.tables import table_corpus
from nbspark.options.inputs import ColumnSettings


def json_lines(records, ending="\n"):
    return "".join(json.dumps(record, ensure_ascii=False) + ending for record in records)


@pytest.fixture
def documents(records):
    def of(table, **columns):
        return records(table_corpus(LocalEngine(), table, ColumnSettings(**columns)).documents())

    return of


def test_labels_are_split_and_weights_parsed(save, corpus, records):
    path = save("a.csv", "text,label,w\nx,a | b|,2\ny,|, 0.5\nz,,\n")
    assert records(corpus(path, label_sep="|", weight_col="W").documents()) == [
        {"text": "x", "label": ["a", "b"], "weight": 2},
        {"text": "y", "label": [], "weight": 0.5},
        {"text": "z", "label": None, "weight": None},
    ]
    with pytest.raises(InputError, match=r"'w' holds '1,5', which is not a number"):
        corpus(save("b.csv", 'text,label,w\nx,a,"1,5"\n'), weight_col="w").documents().collect()


def test_single_labels_beside_lists_are_lists_of_one(save, corpus, records):
    mixed = json_lines([{"text": "x", "label": "d"}, {"text": "x", "label": []}])
    paths = [save("a.txt", "__label__a __label__b x\n"), save("b.csv", "text,label\nx,c\n"), save("c.jsonl", mixed)]
    assert [row["label"] for row in records(corpus(*paths).documents())] == [["a", "b"], ["c"], ["d"], []]


def test_single_json_labels_far_from_the_lists_are_lists_in_rows_too(save, corpus, records, monkeypatch):
    monkeypatch.setattr(sources, "BATCH_BYTES", 1)
    several, single = ({"text": "x", "label": label} for label in (["a", "b"], "c"))
    paths = save("a.jsonl", json_lines([several, single])), save("b.jsonl", json_lines([single]))
    assert [row["label"] for row in records(corpus(*paths).rows())] == [["a", "b"], ["c"], ["c"]]


def test_several_text_columns_are_joined(documents):
    table = pa.table({"a": ["x", None, None], "b": [1, 2, None], "label": ["l"] * 3})
    assert [row["text"] for row in documents(table, text_col=["a", "b"])] == ["x\n1", "2", ""]
    tokens = pa.table({"a": [["x", "y"], None], "b": [["z"], ["w"]], "label": ["l"] * 2})
    assert [row["text"] for row in documents(tokens, text_col=["a", "b"])] == [["x", "y", "z"], ["w"]]


def test_a_column_of_the_very_name_comes_before_a_nested_field(documents):
    table = pa.table({"text": ["x", "y"], "m": [{"l": "nested"}, None]})
    assert [row["label"] for row in documents(table, label_col="m.l")] == ["nested", None]
    assert documents(table.append_column("m.l", [["own", "own"]]), label_col="m.l")[0]["label"] == "own"
    with pytest.raises(InputError, match=r"has: text, m\.l\. Set --label-col"):
        documents(table)


def test_a_pandas_table_may_hold_anything_in_its_other_columns(documents, records):
    table = pd.DataFrame({"text": ["x", float("nan")], "label": [1, "b"], "other": [slice(1), 2]})
    assert documents(table) == [{"text": "x", "label": "1"}, {"text": None, "label": "b"}]
    assert records(table_corpus(LocalEngine(), table, ColumnSettings()).rows())[1]["other"] == "2"


def test_origins(save, corpus, records, tmp_path):
    paths = [save("a.csv", "text,label\nx,a\n\ny,b\n"), save("docs/c/1.txt", "z")]
    origins = [row["origin"] for row in records(corpus(paths[0], tmp_path / "docs").documents(origin=True))]
    assert origins == [f"{paths[0]}, row 1", f"{paths[0]}, row 2", paths[1]]


@pytest.mark.parametrize("suffix", ["parquet", "orc", "jsonl"])
def test_a_large_file_is_split_with_no_row_lost(save, corpus, records, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(reading, "MIN_SPLIT_BYTES", 1)
    monkeypatch.setattr(reading, "_BYTES_PER_OPEN", 0)
    rows = [{"text": f"好{number}" * (number % 50), "label": str(number)} for number in range(2000)]
    path = tmp_path / f"a.{suffix}"
    if suffix == "parquet":
        parquet.write_table(pa.Table.from_pylist(rows), path, row_group_size=100)
    elif suffix == "orc":
        orc.write_table(pa.Table.from_pylist(rows), path, stripe_size=1000, batch_size=100)
    else:
        save(path.name, "\ufeff" + json_lines(rows, "\r\n"))
    files = corpus(path)
    assert files.documents().partitions > 2
    assert records(files.documents()) == records(files.rows()) == rows
    assert files.shards == [str(path)] * files.rows().partitions


def test_json_lines_are_cut_at_any_byte_and_keep_their_numbers(save, corpus, records, monkeypatch):
    lines = ['{"text": "a", "label": 1}', "", '{"text": "好", "label": 2}', '{"text": "c", "label": 3}']
    good = save("a.jsonl", "\r\n".join(lines))
    bad = save("b.jsonl", json_lines([{"text": "x" * 99, "label": 1}] * 999) + "{oops}\n")
    monkeypatch.setattr(reading, "MIN_SPLIT_BYTES", 1)
    for size in range(1, 20):
        monkeypatch.setattr(reading, "SPLIT_BYTES", size)
        assert [row["record"] for row in records(corpus(good).json_lines())] == list(filter(None, lines))
    monkeypatch.setattr(reading, "SPLIT_BYTES", 9999)
    with pytest.raises(InputError, match="Line 1000 "):
        corpus(bad).documents().collect()


@pytest.mark.parametrize(
    ("late", "expected"),
    [
        ('{"text": 5, "label": "b"}', {"text": "5", "label": "b"}),
        ('{"text": "cut \\ud83d", "label": 2.5}', {"text": "cut \ufffd", "label": "2.5"}),
        ('{"text": "cut \\ude00", "label": null}', {"text": "cut \ufffd", "label": None}),
        ('{"text": "a\tb"}', {"text": "a\tb", "label": None}),
        ('{"Text": "x", "label": 1}', "several ways"),
        ('{"text": "x", "label": [1]}', "lists"),
        ('{"text": "x"} {"text": "y"}', "Line 2001 "),
        ('{"text":\n"x"}', "Line 2001 "),
        ("null", "Line 2001 .*not a JSON object"),
    ],
)
def test_json_that_the_top_of_the_file_did_not_foretell(save, corpus, records, monkeypatch, late, expected):
    monkeypatch.setattr(sources, "BATCH_BYTES", 5000)
    found = corpus(save("a.jsonl", json_lines([{"text": "x", "label": 1}] * 2000) + late)).documents()
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            found.collect()
    else:
        assert records(found) == [{"text": "x", "label": "1"}] * 2000 + [expected]


def test_records_come_as_they_were_written(save, corpus, records):
    lines = ['{"n":3,"doc":{"text":"x"},"e":{}}', '{ "doc": null, "n": 1e999999 }', '{"doc": {"text": "y"}, "p": 1}']
    files = corpus(save("a.jsonl", "\n".join(lines)), labelled=False, text_col="doc.text")
    assert [tuple(row.values()) for row in records(files.json_lines())] == list(
        zip(lines, ["x", None, "y"], strict=True)
    )
    with pytest.raises(InputError, match=r"already has: p\. Set --prefix"):
        files.json_lines(["p"]).collect()
    assert corpus(save("b.json", '[{"text": "x"}]'), labelled=False).json_lines() is None


def test_records_gain_the_columns_of_their_folders(save, corpus, records, tmp_path):
    save("in/day=1/a.jsonl", '{"text":"day"}\n{ }\n{"text":"x","day":3}')
    found = [json.loads(row["record"]) for row in records(corpus(tmp_path / "in", labelled=False).json_lines())]
    assert found == [{"text": "day", "day": "1"}, {"day": "1"}, {"text": "x", "day": 3}]


def test_the_only_column_of_a_file_with_no_header_is_the_text(save, corpus, records):
    files = corpus(save("a.csv", "x\n"), labelled=False, no_header=True)
    assert (records(files.rows()), files.columns.text_col) == ([{"1": "x"}], ("1",))

"""Summaries and help read as English, and say what is so."""

import re
from pathlib import Path

import pytest
from processes import ROOT

from nbspark.cli.show import common

TRAIN = ROOT / "examples" / "train.csv"


@pytest.mark.parametrize(
    ("key", "one", "two"),
    [
        ("bad_rows", "1 malformed row was skipped", "2 malformed rows were skipped"),
        ("below_threshold", "1 document was below", "2 documents were below"),
        ("unlabelled", "1 row had no label and was left out", "2 rows had no label and were left out"),
        ("weightless", "1 row had a weight of 0 and was left out", "2 rows had a weight of 0 and were left out"),
        ("spilled_rows", "1 row had text", "2 rows had text"),
        ("skipped_files", "1 file or folder was passed over", "2 files or folders were passed over"),
    ],
)
def test_a_note_agrees_with_its_number(capsys, key, one, two):
    for number, wanted in [(1, one), (2, two)]:
        common.notes({key: number})
        assert wanted in capsys.readouterr().out


def test_one_of_a_thing_is_singular(call):
    Path("one.csv").write_text("label,text\nlogin,refund my invoice\n")
    Path("term.csv").write_text("label,text\na,x\nb,x\n")
    shown = [
        call("train", "term.csv", "--model", "tiny"),
        call("train", TRAIN, "--model", "m"),
        call("evaluate", "one.csv", "--model", "m"),
        call("predict", "one.csv", "--model", "m", "--output", "out.csv"),
        call("rank", TRAIN, "--top", 1, "--output", "terms.csv"),
        call("audit", ROOT / "examples" / "tickets.csv", "--top", 1, "--output", "rows.csv"),
        call("refit", "--model", "m", "--gate", "one.csv"),
    ]
    assert not re.findall(r"\b1 (?:documents|terms|doubtful rows)|1 document .* their", "".join(shown))


def test_a_model_of_several_labels_heads_its_table_with_label(call):
    trained = call("train", ROOT / "examples/tags/train.csv", "--label-col", "tags", "--label-sep", ",", "--model", "m")
    for shown in (trained, call("inspect", "--model", "m")):
        assert re.search(r"^label +documents", shown, re.M)


def test_the_gates_help_names_its_allowance(call):
    assert "--max-drop" in re.search(r"--gate INPUT(.*?)--max-drop D", call("update", "--help"), re.S)[1]

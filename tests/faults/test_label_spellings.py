"""However a label is typed or spelled, it stays one class."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

GOOD = ["lovely soup", "lovely bread", "great soup"]
BAD = ["awful soup", "awful bread", "stale bread"]


def csv(name, good, bad, more=""):
    rows = [f"{text} {name[0]},{label}\n" for texts, label in ((GOOD, good), (BAD, bad)) for text in texts]
    Path(name).write_text("text,label\n" + "".join(rows) + more)
    return name


def parquet(name, good, bad):
    pq.write_table(pa.table({"text": GOOD + BAD, "label": [good] * 3 + [bad] * 3}), name)
    return name


def sizes(summary):
    return sorted(summary["classes"].values())


@pytest.mark.parametrize("order", [1, -1])
def test_whole_numbers_with_a_point_are_the_same_labels(call, order):
    first, second = [csv("int.csv", 1, 0), csv("float.csv", "1.0", "0.0", "not yet marked,\n")][::order]
    call("train", first, "--model", "m")
    figures = call("evaluate", second, "--model", "m", "--json")
    assert (figures["accuracy"], figures["unknown_labels"]) == (1, {})
    assert sizes(call("update", second, "--model", "m", "--json")) == [6, 6]


def test_whole_numbers_are_the_same_labels_within_one_training(call):
    assert sizes(call("train", csv("a.csv", 1, 0, "fine,1.0\nfoul,0.0\n"), "--model", "m", "--json")) == [4, 4]
    inputs = csv("b.csv", 1, 0), parquet("b.parquet", 1.0, 0.0)
    assert sizes(call("train", *inputs, "--model", "m", "--json")) == [6, 6]


def test_codes_that_are_equal_as_numbers_stay_apart(call):
    classes = call("train", csv("a.csv", "01", "1"), csv("b.csv", "1.1", "1.10"), "--model", "m", "--json")["classes"]
    assert sorted(classes) == ["01", "1", "1.1", "1.10"]


def test_a_boolean_model_takes_zero_and_one(call):
    call("train", parquet("a.parquet", True, False), "--model", "m")
    assert call("update", csv("b.csv", 1, 0), "--model", "m", "--json")["classes"] == {"false": 6, "true": 6}


def test_merging_joins_the_spellings_that_one_training_would(call):
    call("train", csv("a.csv", "ham", "Spam"), "--model", "a")
    call("train", csv("b.csv", "ham", "spam"), "--model", "b")
    assert call("merge", "a", "b", "--model", "m", "--json")["classes"] == {"Spam": 6, "ham": 6}


def test_labels_of_another_kind_are_refused_unless_allowed(call):
    call("train", csv("words.csv", "good", "bad"), "--model", "m")
    assert "--allow-new-labels" in call("update", csv("numbers.csv", 1, 0), "--model", "m", status=2)
    assert call("inspect", "--model", "m", "--json")["version"] == 1
    assert "New classes: 0, 1" in call("update", "numbers.csv", "--model", "m", "--allow-new-labels")


def test_an_update_lists_its_new_classes(call):
    call("train", csv("a.csv", "good", "bad"), "--model", "m")
    assert call("update", csv("b.csv", "good", "inedible"), "--model", "m", "--json").get("new_classes") == ["inedible"]


@pytest.mark.parametrize(
    ("rows", "suspect"), [("rice,NA\ntea,NA\n", "'NA' (2)"), ("tweet,polarity\n", "'polarity' (1)")]
)
def test_a_class_that_looks_like_an_accident_is_pointed_out(call, rows, suspect):
    shown = call("train", csv("a.csv", "good", "bad", rows), "--model", "m")
    assert suspect in shown and "good" in shown


def test_a_large_double_matches_an_integer_label(call):
    call("train", parquet("a.parquet", 10_000_000, 0), "--model", "m")
    call("update", parquet("b.parquet", 2e7, 1e7), "--model", "m")
    assert call("inspect", "--model", "m", "--json")["classes"] == {"0": 3, "10000000": 6, "20000000": 3}

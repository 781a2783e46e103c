"""What a nightly update relies on: the gate, the window of batches, and empty nights."""

import random
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import reference

GIVEN = ["--variant", "multinomial", "--alpha", 1, "--no-calibrate"]


def day(name, size=60, seed=None, labels=("ham", "spam")):
    draw = random.Random(name if seed is None else seed)
    classes = [draw.randrange(2) for _ in range(size)]
    rows = [(labels[at], f"clue{at} " + " ".join(f"w{draw.randrange(50)}" for _ in range(5))) for at in classes]
    pq.write_table(reference.table(rows), f"{name}.parquet")
    return f"{name}.parquet"


def ids(summary):
    return [batch["id"] for batch in summary["batches"]]


@pytest.fixture
def trained(call):
    call("train", day("d1"), "--model", "m", "--batch", "d1", *GIVEN)
    return ["--model", "m", "--gate", day("gate", 100)]


def test_a_worse_model_never_goes_live(call, trained):
    poison = day("poison", 600, labels=("spam", "ham"))
    call("train", poison, "--model", "other", *GIVEN)
    for arguments in [("update", poison), ("train", poison), ("merge", "m", "other"), ("refit", "--alpha", 1e9)]:
        gate = call(*arguments, *trained, "--json", status=3)["gate"]
        assert gate["live"] == {"accuracy": 1, "macro_f1": 1} and gate["new"]["accuracy"] < 0.7
    assert [path.name[:6] for path in Path("m/data").iterdir()] == ["000001"]
    assert call("update", poison, *trained, "--max-drop", 1, "--json")["version"] == 2


def test_a_model_that_is_as_good_passes_and_both_are_shown(call, trained):
    shown = call("update", day("d2"), *trained)
    assert "Version 2" in shown and "live (version 1)" in shown
    assert "nothing to compare" in call("train", "d2.parquet", "--model", "new", "--gate", "gate.parquet")


def test_the_window_keeps_the_newest_batches_through_reruns_and_corrections(call, trained):
    def night(name, *flags):
        return call("update", f"{name}.parquet", "--model", "m", "--batch", name, "--keep-last", 3, *flags, "--json")

    for name in ("d2", "d3", "d4"):
        day(name)
        summary = night(name)
    assert (ids(summary), summary["documents"]) == (["d2", "d3", "d4"], 180)
    assert night("d4")["version"] == night("d1")["version"] == summary["version"]
    day("d2", seed=7)
    assert ids(night("d2", "--forget", "d2")) == ["d2", "d3", "d4"]
    assert ids(call("update", "--model", "m", "--keep-last", 1, "--json")) == ["d4"]


def test_an_empty_night_fails_unless_it_is_allowed(call, trained):
    Path("empty").mkdir()
    Path("header.csv").write_text("label,text\n")
    for nothing in ("missing", "empty", "header.csv"):
        call("update", nothing, "--model", "m", status=2)
        summary = call("update", nothing, "--model", "m", "--batch", "d1", "--forget", "d1", "--allow-empty", "--json")
        assert (summary["version"], ids(summary)) == (1, ["d1"])

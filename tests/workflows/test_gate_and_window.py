"""What a nightly update relies on: the gate, the window of batches, and empty nights."""

import random
import re
import shlex
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import reference
import topics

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


@pytest.fixture
def night(call):
    """Updates a refined model in a window of three. Only its refinement can find the first batch's class `down`."""

    def save(name, rows):
        pq.write_table(topics.table(rows), f"{name}.parquet")
        return f"{name}.parquet"

    def update(number, *flags, status=0, is_swapped=False):
        rows = topics.topical(3000 if is_swapped else 300, number, signal=0.5)
        if is_swapped:
            rows = [(f"c{(int(label[1]) + 1) % 3}", text) for label, text in rows]
        rows += [row for row in topics.paired(300, number) if row[0] == "up"]
        return call("update", save(number, rows), *options, "--batch", number, *flags, status=status)

    gate = save("gate", topics.topical(300, 98, signal=0.5) + topics.paired(300, 99))
    options = "--model", "my model", "--gate", gate
    first = save("first", topics.topical(300, signal=0.5) + topics.paired(200))
    assert call("train", first, *options, "--batch", "first", "--json")["refined"]
    return update


def advised_command(message):
    return shlex.split(re.search(r"nbspark (refit .* --no-refine)", message)[1])


def test_a_window_warns_a_refined_model_before_it_is_full(call, night):
    assert "--no-refine" not in night(1)
    assert "2 of the 3 batches" in night(1, "--keep-last", 3)
    shown = night(2, "--keep-last", 3)
    assert "3 of the 3 batches" in shown
    call(*advised_command(shown))
    for number in (3, 4, 5):
        assert "--no-refine" not in night(number, "--keep-last", 3)


def test_the_remedy_for_a_window_that_drops_the_refinement_leaves_the_gate_whole(call, night):
    night(1), night(2)
    error = night(3, "--keep-last", 3, status=3)
    assert "Forgetting 'first' dropped the refinement" in error
    call(*advised_command(error))
    assert "refinement" not in night(3, "--keep-last", 3, status=3, is_swapped=True)
    for number in (3, 4, 5, 6):
        night(number, "--keep-last", 3)


def test_forgetting_once_is_told_the_drop_to_allow(night):
    night(1)
    error = night(2, "--forget", "first", status=3)
    assert "--no-refine" not in error
    night(2, "--forget", "first", "--max-drop", re.search(r"once with --max-drop (\S+)\.$", error)[1])
    night(3)

"""Figures that were measured in different ways say so, where a summary prints them together."""

import pyarrow.parquet as pq
import topics

TARGET = "--positive", "c2", "--min-precision", 0.9


def batch(seed):
    pq.write_table(topics.table(topics.topical(600, seed)), f"{seed}.parquet")
    return f"{seed}.parquet"


def lines(shown, start):
    found = [line for line in shown.splitlines() if line.strip().startswith(start)]
    assert found, shown
    return found


def test_only_the_winners_score_includes_the_operating_point(call):
    assert "operating point" not in call("train", batch(0), "--model", "m", "--no-refine")
    shown = call("train", batch(0), "--model", "m", "--no-refine", *TARGET)
    assert lines(shown, "Held-out accuracy at the operating point: ")
    assert all("without the operating point" in line for line in lines(shown, "runner-up"))
    assert "before the operating point" in lines(call("train", batch(0), "--model", "m", *TARGET), "Refinement")[0]


def test_auc_does_not_depend_on_the_operating_point(call):
    assert "operating point" not in call("train", batch(0), "--model", "m", "--no-refine", "--metric", "auc", *TARGET)


def test_an_update_says_why_it_prints_two_recalls(call):
    assert "newest batch" not in call("train", batch(0), "--model", "m", "--no-refine", *TARGET)
    assert "newest batch" in call("update", batch(1), "--model", "m")
    assert "newest batch" in call("inspect", "--model", "m")
    assert "newest batch" not in call("refit", "--model", "m", "--min-precision", 0.8)  # it prints only one

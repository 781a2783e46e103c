"""The figures that a model prints are true of it, and its settings and calibration do not go stale."""

import csv
import re
import shlex

import numpy as np
import pytest
from topics import WORDS, accuracy, calibration_error, texts_of, topical

import nbspark

MANY = {"shares": [1] * 30, "signal": 0.3, "length": 12}


def write(name, rows):
    with open(name, "w", newline="") as file:
        csv.writer(file).writerows([("label", "text"), *rows])
    return name


def echoed(rows):
    """Each word with two more that always come with it. Like real text, this makes naive Bayes far too sure."""
    return [(label, " ".join(f"{word} {word}s {word}ed" for word in text.split())) for label, text in rows]


@pytest.mark.parametrize("copy", ["{text} ", "ticket {number}: {text}", "{text} ref T{number}"])
def test_near_copies_are_held_out_together(call, copy):
    shape = {"signal": 0.02, "length": 100}
    rows = topical(400, **shape)
    copies = [(label, copy.format(text=text, number=at)) for at, (label, text) in enumerate(rows * 2, 10_000)]
    printed = call("train", write("a.csv", rows + copies), "--model", "m", "--json")["validation"]["score"]
    assert printed == pytest.approx(accuracy(nbspark.load("m"), topical(1500, seed=1, **shape)), abs=0.06)


def test_very_long_documents_are_chosen_and_calibrated_on(call):
    rows = [(label, f"{text} {'. ' * 135_000}") for label, text in topical(120, signal=0.4)]
    summary = call("train", write("a.csv", rows), "--model", "m", "--json")
    assert summary["calibration"] and summary["validation"]["documents"] == 120
    assert summary["validation"]["score"] == pytest.approx(
        accuracy(nbspark.load("m"), topical(500, seed=1, signal=0.4)), abs=0.12
    )


def test_long_documents_do_not_shrink_the_held_out_set(call):
    rows = [(label, f"{text} {'. ' * 7_500}") for label, text in topical(1500)]
    assert call("train", write("a.csv", rows), "--model", "m", "--json")["validation"]["documents"] == 1500


def test_the_summary_shows_when_a_rare_class_is_never_found(call):
    texts = texts_of(topical(600, shares=[1]))
    rows = [("rare" if at % 100 == 0 else "usual", text) for at, text in enumerate(texts)]
    printed = call("train", write("a.csv", rows), "--model", "m")
    assert "commonest class has 99.0%" in printed
    assert re.search(r"rare +6 +0\.0000", printed) and re.search(r"usual +594 +(1\.0|0\.9)", printed)


def test_a_refit_after_too_large_a_training_is_chosen_and_calibrated(call):
    random = np.random.default_rng(0)
    junk = (" ".join(map("".join, random.choice(WORDS, (60, 2)))) for _ in range(600))
    rows = [(label, f"{text} {more}") for (label, text), more in zip(topical(600, signal=0.3), junk, strict=True)]
    refusal = call("train", write("a.csv", rows), "--model", "m", "--max-model-mb", 1, status=2)
    advice = shlex.split(re.search("nbspark (refit .*)", refusal)[1])
    summary = call(*advice, "--max-model-mb", 1, "--json")
    assert summary["calibration"] and summary["validation"]["runners_up"]
    assert calibration_error(nbspark.load("m"), topical(1500, seed=1, signal=0.3)) < 0.08


def test_a_small_model_that_is_updated_ends_as_good_as_one_training(call):
    rows = echoed(topical(4000, **MANY))
    tests = echoed(topical(3000, seed=1, **MANY))
    call("train", write("all.csv", rows), "--model", "once")
    call("train", write("a.csv", rows[:90]), "--model", "m")
    call("update", write("b.csv", rows[90:]), "--model", "m")
    assert accuracy(nbspark.load("m"), tests) > accuracy(nbspark.load("once"), tests) - 0.01
    assert calibration_error(nbspark.load("m"), tests) <= 0.05


def test_printed_figures_are_those_of_the_version_or_name_another(call):
    call("train", write("a.csv", topical(300, signal=0.6)), "--model", "m", "--batch", "a")
    assert "Held-out accuracy of version 1" in call("update", write("b.csv", topical(5, seed=1)), "--model", "m")
    updated = call("update", write("c.csv", topical(400, seed=2)), "--model", "m", "--json")
    assert updated["validation"]["documents"] == 400
    assert "Held-out" not in call("update", "--model", "m", "--forget", "a")
    call("train", write("d.csv", topical(300, seed=3)), "--model", "other")
    assert "Held-out" not in call("merge", "other", "m", "--model", "both")


def test_dropping_rare_terms_keeps_probabilities_usable(call):
    hard = MANY | {"signal": 0.1}
    call("train", write("a.csv", echoed(topical(2000, **hard))), "--model", "m", "--variant", "multinomial")
    call("refit", "--model", "m", "--min-docs", 2)
    assert calibration_error(nbspark.load("m"), echoed(topical(2000, seed=1, **hard))) < 0.08

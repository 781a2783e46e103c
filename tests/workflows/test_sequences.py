"""Any sequence of train, update, forget and merge gives the classes and counts of one training."""

import csv
import json
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import reference

import nbspark
from nbspark.labels.matching import fold, value_of

GIVEN = {"variant": "multinomial", "alpha": 1, "calibrate": False}
# Each way to save a batch: its file's format, and how it writes class number n.
NUMBERS = [
    ("parquet", int),
    ("parquet", float),
    ("parquet", np.int8),
    ("jsonl", int),
    ("jsonl", float),
    ("csv", str),
    ("csv", lambda n: f"{n}.0"),
    ("csv", lambda n: f" {n} "),
]
TRUTHS = [*NUMBERS, ("parquet", bool), ("jsonl", bool)]
WORDS = [
    ("csv", lambda n: f"class{n}"),
    ("csv", lambda n: f"Class{n} "),
    ("csv", lambda n: f"ＣＬＡＳＳ{n}"),
    ("parquet", lambda n: f"class{n}"),
    ("jsonl", lambda n: f"class{n}"),
]


def save(path, rows):
    if path.suffix == ".parquet":
        pq.write_table(reference.table(rows), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps({"label": label, "text": text}) + "\n" for label, text in rows))
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("label", "text"), *rows])
    return path


def class_number(name):
    return int(fold(name).removeprefix("class")) if "class" in fold(name) else int(value_of(name))


def assert_counts(model, rows):
    """Against counts made in plain Python, by the class that each row truly has."""
    numbers = [class_number(name) for name in model.summary["classes"]]
    assert sorted(zip(numbers, model.summary["classes"].values(), strict=True)) == sorted(
        Counter(label for label, _ in rows).items()
    )
    counts = model.counts
    pairs = zip(counts.terms.take(counts.rows).to_pylist(), np.array(numbers)[counts.classes].tolist(), strict=True)
    expected = {pair: occurrences for pair, (_, occurrences) in reference.pair_counts(rows).items()}
    assert dict(zip(pairs, counts.values[:, 0].tolist(), strict=True)) == expected


@pytest.mark.parametrize("seed", range(18))
def test_any_sequence_over_mixed_types_and_spellings(tmp_path, seed):
    draw, folder = random.Random(seed), tmp_path / "model"
    ways, class_count = [(NUMBERS, 4), (TRUTHS, 2), (WORDS, 4)][seed % 3]
    held = {}

    def new_batch():
        name = f"b{draw.random()}"
        labels = [0, 1, *range(2, draw.randint(2, class_count))]
        rows = [*reference.corpus(12, draw.random(), labels), *((label, "w1") for label in labels)]
        extension, spell = draw.choice(ways)
        held[name] = rows, save(tmp_path / f"{name}.{extension}", [(spell(label), text) for label, text in rows])
        return {"docs": held[name][1], "batch": name}

    nbspark.train(**new_batch(), model=folder, **GIVEN)
    for step in range(5):
        action = draw.choice(["update", "merge", "slide", "forget"] if len(held) > 1 else ["update", "merge"])
        forget = [draw.choice(list(held))] if action in ("slide", "forget") else []
        if action == "merge":
            nbspark.train(**new_batch(), model=tmp_path / f"other{step}", **GIVEN)
            sources = [folder, tmp_path / f"other{step}"][:: draw.choice([1, -1])]
            model = nbspark.merge(sources, model=folder, spark=reference.LOCAL)
        else:
            batch = {} if action == "forget" else new_batch()
            model = nbspark.update(**batch, model=folder, forget=forget, spark=reference.LOCAL)
        for name in forget:
            del held[name]
        assert_counts(model, [row for rows, _ in held.values() for row in rows])
    if ways is not TRUTHS:  # in one column of text, true and 1 are different words
        together = nbspark.train([path for _, path in held.values()], **GIVEN)
        assert_counts(together, [row for rows, _ in held.values() for row in rows])


def weighted(rows, weights):
    return {"docs": reference.table(rows).append_column("w", pa.array(weights, pa.float64())), "weight_col": "w"}


@pytest.mark.parametrize("variant", ["multinomial", "bernoulli", "scaled-complement"])
def test_weighted_and_plain_batches_add_up_and_are_forgotten_exactly(tmp_path, variant):
    first, second, third = (reference.corpus(40, seed) for seed in range(3))
    texts, given = [text for _, text in reference.corpus(20, 9)], GIVEN | {"variant": variant, "min_docs": 2}
    start = nbspark.train(reference.table(first), tmp_path, **given)
    doubled = nbspark.update(**weighted(second, [2] * 39 + [0]), model=tmp_path, batch="whole")
    expected = nbspark.train(reference.table(first + second[:39] * 2), **given)
    assert doubled.terms == expected.terms and doubled.summary["weightless"] == 1
    np.testing.assert_allclose(doubled.predict_proba(texts), expected.predict_proba(texts), atol=1e-12)
    nbspark.update(**weighted(third, np.random.default_rng(0).random(40)), model=tmp_path, batch="fractions")
    back = nbspark.update(model=tmp_path, forget="fractions", spark=reference.LOCAL)
    assert np.array_equal(back.predict_proba(texts), doubled.predict_proba(texts))
    back = nbspark.update(model=tmp_path, forget="whole", spark=reference.LOCAL)
    assert np.array_equal(back.predict_proba(texts), start.predict_proba(texts))


@pytest.mark.parametrize("weight", [-1, float("nan"), None, float("inf"), 1e12])
def test_a_bad_weight_is_refused(weight):
    with pytest.raises(nbspark.InputError, match="weight"):
        nbspark.train(**weighted(reference.TEXTBOOK, [1, 1, weight, 1]))


def test_batches_with_several_labels_add_up_like_any_others(tmp_path):
    draw = random.Random(0)
    single = reference.corpus(40)
    tagged = [[(draw.sample("abcd", draw.randrange(4)), text) for _, text in reference.corpus(40, n)] for n in (1, 2)]
    texts = [text for _, text in reference.corpus(20, 9)]
    nbspark.train(reference.table(single), tmp_path / "m", **GIVEN)
    nbspark.update(reference.table(tagged[0]), tmp_path / "m", batch="gone")
    nbspark.train(reference.table(tagged[1]), tmp_path / "other", **GIVEN)
    nbspark.merge(tmp_path / "m", tmp_path / "other", model=tmp_path / "m", spark=reference.LOCAL)
    found = nbspark.update(model=tmp_path / "m", forget="gone", spark=reference.LOCAL)
    expected = nbspark.train(reference.table([([label], text) for label, text in single] + tagged[1]), **GIVEN)
    assert (found.summary["documents"], found.summary["classes"]) == (80, expected.summary["classes"])
    np.testing.assert_allclose(found.predict_proba(texts), expected.predict_proba(texts), atol=1e-12)
    assert found.predict(texts) == expected.predict(texts) and isinstance(found.predict(texts)[0], list)


def test_lists_of_at_most_one_label_make_an_ordinary_model():
    rows = [([label, label, None], text) for label, text in reference.TEXTBOOK] + [([], "unmarked"), (None, "x")]
    model = nbspark.train(reference.table(rows))
    assert model.predict([reference.QUERY]) == ["china"] and "unmarked" not in model.terms
    assert (model.summary["documents"], model.summary["unlabelled"]) == (4, 2)

"""No batch counts twice, and none is lost without a word."""

import re
import shlex

import pyarrow as pa
import pyarrow.parquet as pq
import reference

GIVEN = ["--variant", "multinomial", "--alpha", 1, "--no-calibrate"]


def day(name, rows):
    pq.write_table(pa.table(list(zip(*rows, strict=True)), ["label", "text"]), f"{name}.parquet")
    return f"{name}.parquet"


def ids(summary):
    return [batch["id"] for batch in summary["batches"]]


def test_the_advised_refit_keeps_every_batch_since_the_one_that_was_too_large(call):
    large = [("ab"[at % 2], " ".join(f"t{at}x{n}" for n in range(500))) for at in range(60)]
    call("train", day("d1", reference.corpus(50)), "--model", "m", "--batch", "d1", *GIVEN)
    advice = call("update", day("d2", large), "--model", "m", "--batch", "d2", "--max-model-mb", 1, status=2)
    assert ids(call("update", day("d3", reference.corpus(50, 3)), "--model", "m", "--batch", "d3", "--json")) == [
        *("d1", "d2", "d3")
    ]
    assert ids(call(*shlex.split(re.search("nbspark (refit .*)", advice)[1]), "--json")) == ["d1", "d2", "d3"]


def test_a_rollback_names_the_batches_that_it_leaves_out(call):
    call("train", day("d1", reference.corpus(50)), "--model", "m", *GIVEN)
    call("update", day("d2", reference.corpus(50, 2)), "--model", "m", "--batch", "tuesday")
    assert "lacks these batches of version 2: tuesday" in call("refit", "--model", "m", "--version", 1)


def test_models_whose_batches_have_the_same_names_merge(call):
    for seed, region in enumerate(["north", "south"]):
        call("train", day(region, reference.corpus(50, seed)), "--model", region, "--batch", "2026-03-01", *GIVEN)
    assert call("merge", "north", "south", "--model", "m", "--json")["documents"] == 100
    call("update", day("next", reference.corpus(30, 5)), "--model", "m")
    assert call("update", "--model", "m", "--forget", "2026-03-01", "--json")["documents"] == 30


def test_the_same_documents_under_a_new_name_do_not_count_twice(call):
    call("train", day("d", reference.corpus(50)), "--model", "m", *GIVEN)
    again = call("update", "d.parquet", "--model", "m", "--batch", "mon", "--json")
    assert again["documents"] == 50 and "already has these documents" in again["notes"][0]


def test_a_training_batch_is_refused_as_validation(call):
    call("train", day("d", reference.corpus(300)), "--model", "m", "--batch", "first")
    assert "batch 'first'" in call("refit", "--model", "m", "--validation", "d.parquet", status=2)

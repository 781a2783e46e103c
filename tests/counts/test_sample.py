import pickle
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from topics import table, topical

from nbspark.counts.documents import Documents
from nbspark.counts.near_copies import group_numbers, signatures
from nbspark.counts.sample import MAX_TEXT_BYTES, Sample, Sampler
from nbspark.labels.spelling import LabelType
from nbspark.options.tokens import TokenSettings
from nbspark.text.strings import Strings
from nbspark.text.tokenizer import Tokenizer

ROWS = topical(12_000, shares=(70, 29.6, 0.4), length=6)
ROWS += ROWS[:500] * 3


def sample_parts(partitions, bounds=None, megabytes=1):
    parts = []
    for rows in partitions:
        sampler = Sampler(len(partitions), bounds, megabytes)
        for batch in table(rows).to_batches(1500) if rows else []:
            documents = Documents.of(batch, Tokenizer(TokenSettings()), LabelType("string"))
            sampler.add(documents, Strings.of(documents.texts).hashes())
        parts.append(pickle.loads(pickle.dumps(sampler.sample())))
    return parts


def sampled(partitions, megabytes=1):
    sample = Sample.total(sample_parts(partitions, None, megabytes))
    while not sample.is_complete:
        sample = Sample.total(sample_parts(partitions, sample.bounds, megabytes))
    return sample


def groups(texts):
    array = pa.array(texts)
    return group_numbers(signatures(array), Strings.of(array).hashes()).tolist()


@pytest.mark.parametrize(
    "split",
    [
        lambda rows: [rows[at::7] for at in range(7)],
        lambda rows: [sorted(rows)[at : at + 700] for at in range(0, len(rows), 700)],
        lambda rows: [rows[:10], [], rows[:9:-1], *[[]] * 30],
    ],
    ids=["even", "by label", "lopsided"],
)
def test_the_sample_does_not_depend_on_partitions_or_order(split):
    whole = sampled([ROWS])
    found = sampled(split(ROWS))
    assert 1000 < len(whole.rows) < 2200
    assert found.rows.equals(whole.rows)
    np.testing.assert_array_equal(found.chances, whole.chances)


def test_a_rare_class_is_sampled_whole_and_the_chances_undo_that():
    sample = sampled([ROWS])
    estimates = Counter()
    for row, chance in zip(sample.rows.to_pylist(), sample.chances, strict=True):
        estimates[row["labels"][0]] += row["copies"] / chance
    sizes = Counter(label for label, _ in ROWS)
    assert estimates["c2"] == sizes["c2"]
    assert estimates == pytest.approx(sizes, rel=0.15)


def test_many_partitions_send_little_more_than_one_sample():
    sent = sum(len(part.rows) for part in sample_parts([ROWS[at::20] for at in range(20)]))
    assert sent < 3 * len(sampled([ROWS]).rows)


def test_a_long_text_is_cut_between_characters():
    (row,) = sampled([[("a", "好" * MAX_TEXT_BYTES)]]).rows.to_pylist()
    assert row["is_cut"] and row["text"] == "好" * (MAX_TEXT_BYTES // 3)


def test_near_copies_share_a_group_and_other_texts_do_not():
    long, other = (text for _, text in topical(2, length=150))
    copies = [long, long + " ", long.upper(), f"#4711 {long}", long + " ref T99", long.replace(" ", " and ", 1)]
    short = ["My card is lost", "my card is lost! [12345]", "My card is late", "w12 w7", "w13 w7", "404", "500"]
    assert groups([*copies, other, *short]) == [0] * 6 + [6, 7, 7, 9, 10, 11, 12, 13]


def test_a_template_that_many_texts_follow_is_no_group():
    assert len(set(groups([f"your parcel number {number} is on its way" for number in range(100)]))) == 100

import datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from nbspark.errors import InputError
from nbspark.labels.classes import Classes
from nbspark.labels.resolving import LabelCounts, resolve_classes
from nbspark.labels.spelling import LabelType, spell

TYPED, PLAIN, EXACT = (LabelType("string", matching) for matching in ("folded", "plain", "exact"))


def classes(*batches, known=None):
    return resolve_classes([LabelCounts.of(kind, documents, None) for kind, documents in batches], known)


def test_typed_spellings_go_to_the_commonest_or_the_models_own():
    spellings = {"Spam": 1, "spam": 5, "ＳＰＡＭ": 1, "01": 1, "1": 1, "1.0": 3, "1.1": 1, "1.10": 1}
    assert classes((TYPED, spellings)).spellings == {"Spam": "spam", "ＳＰＡＭ": "spam", "1.0": "1"}
    assert classes((TYPED, spellings), known=Classes.of("string", {"SPAM": 1})).by_name()["SPAM"] == 7
    assert classes((PLAIN, spellings)).spellings == classes((EXACT, spellings)).spellings == {}


def test_exact_labels_stay_apart_when_typed_ones_join_them():
    exact = EXACT, {"Spam": 1, "spam": 2}
    assert classes(exact, (TYPED, {"SPAM": 1, "Spam": 1}), known=classes(exact)).by_name() == {"Spam": 2, "spam": 3}


def test_numbers_match_across_types_and_sort_by_value():
    assert Classes.of("bigint", {"10": 1, "2": 1}).labels == [2, 10]
    assert Classes.of("double", {"5.0": 1}).match(["5", "6", "five"], TYPED) == [0, -1, -1]
    assert Classes.of("string", {"5": 1}).match(["5.0"], LabelType("double")) == [0]
    assert Classes.of("float", {"0.1": 1}).match(["0.10000000149011612"], LabelType("double")) == [0]
    assert Classes.of("boolean", {"false": 1, "true": 1}).match(["TRUE", "0", "1.0", "2"], TYPED) == [1, 0, 1, -1]
    with pytest.raises(InputError, match=r"type int.*--allow-new-labels"):
        classes((LabelType("int"), {"1": 1}), (TYPED, {"spam": 1}))


@pytest.mark.parametrize(
    ("spellings", "kind"),
    [(["1", "-2"], "bigint"), (["1", "2.5"], "double"), (["1", "01"], "string"), (["1", str(2**70)], "string")],
)
def test_a_type_that_was_declared_too_soon_is_widened(spellings, kind):
    found = classes((LabelType("bigint"), dict.fromkeys(spellings, 1)))
    assert (found.kind, len(found.names)) == (kind, 2)


LABEL_COLUMNS = [
    pa.array([1.0, -0.5, 1e7, 1.25e-4, 0.001, 9999999.5, float("inf")]),
    pa.array([0.1, 3.0, 1e10], pa.float32()),
    pa.array([True, False]),
    pa.array([-3, 2**62]),
    pa.array([Decimal("1.10"), Decimal("-20.00")]),
    pa.array([datetime.date(2024, 2, 29)]),
]


def test_labels_are_spelled_as_spark_spells_them(spark):
    """Format 1's fingerprints hash Spark's own spellings."""

    for labels in LABEL_COLUMNS:
        rows = spark.createDataFrame(pa.table({"label": labels})).selectExpr("CAST(label AS STRING)").collect()
        assert spell(labels).to_pylist() == [row[0] for row in rows]


def test_nan_is_no_label_in_lists_too():
    lists = pa.array([[9.0], [1.0, float("nan")], None, []])[1:]
    assert spell(lists).to_pylist() == [["1.0", None], None, []]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ({"a": 5}, "two classes"),
        (dict.fromkeys(map(str, range(101)), 1), "wrong column"),
        (dict.fromkeys(map(str, range(100_001)), 2), "limit"),
    ],
)
def test_classes_that_make_no_classifier(documents, message):
    with pytest.raises(InputError, match=message):
        Classes.of("string", documents).check()

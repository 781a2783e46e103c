"""A column that files give different types is widened with no loss, or refused."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from nbspark.errors import InputError
from nbspark.inputs.widening import common_schema, conform

MOMENT = datetime(2024, 5, 1, 12, 30)
INSTANT = MOMENT.replace(tzinfo=UTC)


def stacked(*arrays):
    batches = [pa.record_batch([array], [name]) for array, name in zip(arrays, ["My value", "my_value"], strict=True)]
    schema = common_schema(batch.schema for batch in batches)
    return pa.Table.from_batches([conform(batch, schema) for batch in batches])["My value"].to_pylist()


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (pa.array([255], pa.uint8()), pa.array([-1], pa.int8()), [255, -1]),
        (pa.array([2**64 - 1], pa.uint64()), pa.array([-1]), [2**64 - 1, -1]),
        (pa.array([2**31 - 1], pa.int32()), pa.array([0.5], pa.float32()), [2**31 - 1, 0.5]),
        (pa.array([2**53 + 1]), pa.array([0.1]), [str(2**53 + 1), "0.1"]),
        (pa.array([Decimal("1.25")]), pa.array([2**62]), [Decimal("1.25"), 2**62]),
        (pa.array([True]), pa.array([1]), ["true", "1"]),
        (pa.array([None]), pa.array([[1]]), [None, [1]]),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"], pa.large_string()), ["a", "b"]),
        (pa.array([b"\xff"]), pa.array([7]), [b"\xff", b"7"]),
        (pa.array([90], pa.duration("s")), pa.array([1], pa.duration("us")), [timedelta(0, 90), timedelta(0, 0, 1)]),
        (pa.array([90], pa.duration("s")), pa.array(["long"]), ["90 s", "long"]),
        (pa.array([MOMENT], pa.timestamp("s")), pa.array([MOMENT]), [MOMENT, MOMENT]),
        (pa.array([INSTANT], pa.timestamp("s", "Asia/Tokyo")), pa.array([INSTANT]), [INSTANT, INSTANT]),
        (pa.array([[0], None, [1, 2]])[1:], pa.array([["a"]]), [None, ["1", "2"], ["a"]]),
        (
            pa.array([[{"a": 1}, None]]),
            pa.array([[{"b": "x"}]]),
            [[{"a": 1, "b": None}, None], [{"a": None, "b": "x"}]],
        ),
        (
            pa.array([[("j", 0)], [("k", 1)], None], pa.map_(pa.string(), pa.int8()))[1:],
            pa.array([[("k", 999)]], pa.map_(pa.string(), pa.int64())),
            [[("k", 1)], None, [("k", 999)]],
        ),
    ],
)
def test_values_survive(one, other, expected):
    assert stacked(one, other) == expected


@pytest.mark.parametrize(
    ("one", "other", "message"),
    [
        (pa.array([[1]]), pa.array(["a"]), "Read them separately"),
        (pa.array([datetime(9999, 12, 31)]), pa.array([1], pa.timestamp("ns")), "without loss"),
    ],
)
def test_what_cannot_be_widened_is_refused(one, other, message):
    with pytest.raises(InputError, match=f"'My value'.*{message}"):
        stacked(one, other)

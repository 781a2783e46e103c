import json
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from arrow_tables import exact, from_json, random_table

from nbspark.outputs.lines import extend_records
from nbspark.outputs.values import as_json, as_text

pytestmark = pytest.mark.core


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


@pytest.mark.parametrize("seed", range(4))
def test_json_keeps_every_value_of_a_sliced_column(seed):
    for column in random_table(seed).to_batches()[0].slice(3, 30).columns:
        texts = as_json(column).fill_null("null").to_pylist()
        found = [json.loads(text, parse_float=Decimal, parse_constant=refuse_constant) for text in texts]
        assert [from_json(value, column.type) for value in found] == list(map(exact, column)), column.type


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        (pa.array([3.0, 0.1, float("nan"), float("-inf"), None]), ["3.0", "0.1", "NaN", "-Infinity", None]),
        (pa.array(np.array([1.5], np.float16)), ["1.5"]),
        (pa.array([Decimal(0), Decimal("-0.5")], pa.decimal128(20, 10)), ["0.0000000000", "-0.5000000000"]),
        (pa.array([timedelta(seconds=90), timedelta(microseconds=-1500)]), ["PT90S", "-PT0.001500S"]),
        (pa.array([datetime(2026, 3, 1, 10)]), ["2026-03-01 10:00:00"]),
        (pa.array([datetime(2026, 3, 1, 10, 0, 0, 5, timezone(timedelta(hours=2)))]), ["2026-03-01 08:00:00.000005Z"]),
        (pa.array([b"\x00\xfe", None]), ["00FE", None]),
        (pa.array([[1, None], None, [3, 4]], pa.list_(pa.int8(), 2)), ["[1,null]", None, "[3,4]"]),
        (pa.array([{}, None], pa.struct([])), ["{}", None]),
        (pa.array([[(1, "a")]], pa.map_(pa.int8(), pa.string())), ['{"1":"a"}']),
        (pa.nulls(1), [None]),
    ],
)
def test_cells(values, texts):
    assert as_text(values).to_pylist() == texts


def test_records_keep_their_bytes():
    records = pa.array(["skipped", '{ "a" : 1.50, "é":"\\u00e9" } \r', " { }", '{"a":{}}'])[1:]
    assert extend_records(records, ["p"], [pa.array([1, None, 3])]).to_pylist() == [
        '{ "a" : 1.50, "é":"\\u00e9" ,"p":1}\n',
        ' { "p":null}\n',
        '{"a":{},"p":3}\n',
    ]

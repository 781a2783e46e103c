from datetime import datetime

import pyarrow as pa
import pytest

from nbspark.spark.frames import frame_of

pytestmark = pytest.mark.core


def test_a_time_with_no_zone_gains_none(spark):
    frame = frame_of(spark, pa.table({"seen": [datetime(2020, 1, 1, 12)]}))
    assert frame.dtypes == [("seen", "timestamp_ntz")]
    assert frame.first().seen == datetime(2020, 1, 1, 12)

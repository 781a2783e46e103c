"""Everything that touches Spark: DataFrames in and out."""

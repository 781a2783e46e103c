"""One reading layer for every command: files or a table in, a corpus out."""

from nbspark.spark.reading.inputs import read, read_corpus

__all__ = ["read", "read_corpus"]

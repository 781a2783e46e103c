"""Text to term counts: arrays in and out, compiled with numba. Imports no pyspark."""

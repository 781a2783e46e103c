"""The mathematics: counts to weights to scores. Arrays in and out; imports no pyspark."""

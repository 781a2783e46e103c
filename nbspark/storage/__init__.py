"""The versioned model folder and the file systems under it. Imports no pyspark."""

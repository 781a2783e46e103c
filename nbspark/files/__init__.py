"""Files and folders, on the local disk or on any of Spark's file systems."""

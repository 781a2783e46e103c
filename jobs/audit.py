"""`nbspark audit` for spark-submit, with the same arguments. The master and the resources are spark-submit's."""

from nbspark.cli import job

if __name__ == "__main__":
    job("audit")

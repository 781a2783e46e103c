"""Every option, declared once. Flags, config keys and pyspark.ml Params derive from these groups."""

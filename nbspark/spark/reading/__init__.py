"""Reading through Spark."""

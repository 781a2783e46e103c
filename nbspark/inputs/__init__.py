"""Files and tables become batches of rows."""

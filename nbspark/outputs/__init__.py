"""Batches of rows become files, which are staged and then moved into place."""

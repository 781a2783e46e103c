"""Where the steps run: the seam between them and an engine, and the engine of threads."""

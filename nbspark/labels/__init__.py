"""Labels: how they are spelled, which spellings are one class, and the classes of a model."""

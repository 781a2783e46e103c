"""The model's folder of versions."""

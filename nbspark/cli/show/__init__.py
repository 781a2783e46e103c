"""Each command's result, for people to read."""

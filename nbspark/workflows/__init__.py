"""Each job as its steps in order. These are the functions of the Python API, and the commands call them."""

"""The public functions. They check their arguments, choose the engine, and call the workflows."""

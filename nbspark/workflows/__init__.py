"""Each job as its steps in order. They run on either engine."""

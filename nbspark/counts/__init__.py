"""Exact counts of terms in classes, and the statistics that select terms."""

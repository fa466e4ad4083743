"""Evaluates Programs. Knows nothing of environments or data sets."""

"""Holding rows out: to validate a model, and to choose among several."""

"""Fits as jobs: running them, and the records that any worker can answer from."""

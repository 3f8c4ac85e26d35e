"""A model as plain data, out and in."""

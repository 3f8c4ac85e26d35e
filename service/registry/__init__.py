"""Versions of models, their live pointers, and where they are kept."""

"""Uploaded files to tables, and results to CSV or Arrow. Only `hints` can be imported without polars."""

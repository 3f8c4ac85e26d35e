"""Timings beside other tools, and long checks. `make bench` runs the timings."""

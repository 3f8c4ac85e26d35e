"""Logs, Prometheus figures and counts of scored rows."""

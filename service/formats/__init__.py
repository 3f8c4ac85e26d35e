"""Request bodies and files to tables, and results back to bytes."""

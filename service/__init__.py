"""The web service: HTTP, storage and processes. It holds no mathematics."""

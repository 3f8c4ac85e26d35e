"""Work that leaves the event loop: child processes, fits as jobs, and their scratch files."""

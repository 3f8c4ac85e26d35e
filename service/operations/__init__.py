"""What each route does with its body: plain functions that run on the event loop or in a child process."""

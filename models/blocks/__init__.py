"""Training rows, wherever they live, as blocks to be summed over."""

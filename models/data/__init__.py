"""From the cells that users send to the numbers that classifiers see."""

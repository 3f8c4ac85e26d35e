"""From features to the terms that classifiers see."""

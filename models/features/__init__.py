"""From a table's columns to typed features and a target."""

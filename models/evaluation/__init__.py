"""How good a set of scores is."""

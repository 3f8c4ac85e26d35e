"""How good a model is, and which of several is best."""

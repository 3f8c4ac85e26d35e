"""Logistic regression in which the data chooses the shape of each effect."""

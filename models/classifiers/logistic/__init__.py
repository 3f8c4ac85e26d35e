"""Logistic regression, for two classes or more."""

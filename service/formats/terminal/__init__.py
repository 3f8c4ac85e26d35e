"""Answers as one screen of plain text, for a terminal."""

"""The statistics: tables in, classifiers and their evaluation out."""

"""Runs pylint on the files that a change touches."""

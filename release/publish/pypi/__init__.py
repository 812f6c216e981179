"""PyPI's rules, and uploads to a package index."""

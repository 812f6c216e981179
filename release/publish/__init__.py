"""Puts releases into a folder or a bucket."""

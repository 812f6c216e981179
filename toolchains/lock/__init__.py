"""The lock file, and the digests that follow from it."""

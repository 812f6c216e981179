"""Build a published version again, and compare it."""

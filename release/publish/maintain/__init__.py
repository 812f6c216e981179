"""Verify, repair, yank and prune."""

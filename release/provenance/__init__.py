"""Prove that a release is a build of its commit. Start at `ledger.py`."""

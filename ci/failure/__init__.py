"""Keep one issue for a failing scheduled run."""

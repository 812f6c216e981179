"""CI tasks around a release: init, checks, lint, rollback issues and bots."""

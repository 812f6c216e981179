"""CI tasks around a release: init, checks, lint, bisect, notes, issues and bots."""

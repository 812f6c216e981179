"""Talks to GitHub, and to the Actions runner."""

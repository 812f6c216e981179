"""Release notes, and the GitHub Release."""

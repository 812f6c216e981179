"""Config, platforms, errors, and the edges that every layer shares."""

"""This machine's own tools, for a build outside the matrix."""

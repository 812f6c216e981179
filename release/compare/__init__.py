"""Compare two releases: their Python API, their C API and their reach."""

"""Compare two releases: their Python API, their C API and what they support."""

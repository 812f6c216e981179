"""A destination's objects, in a folder or a bucket."""

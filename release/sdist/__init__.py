"""Make a source distribution, and prove it by building a wheel from it."""

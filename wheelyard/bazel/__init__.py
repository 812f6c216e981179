"""Run Bazel with the locked toolchains, and read its results."""

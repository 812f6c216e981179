"""Runs Bazel with a toolchain, and reads what it reports."""

"""Generate the Bazel package `//wheelyard`."""

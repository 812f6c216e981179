"""Builds, proves and publishes manylinux wheels of C++/CUDA Bazel projects."""

"""Locks and installs compilers, sysroots, CUDA, Pythons and Bazel."""

"""Lock and install compilers, sysroots, CUDA, Pythons and Bazel."""

"""Build, test and publish manylinux wheels of C++/CUDA Bazel projects."""

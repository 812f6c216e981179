"""Patch a sysroot, or build one from glibc's source."""

"""Run Bazel's tests and build, or adopt a wheel, and list the wheel's members."""

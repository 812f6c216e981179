"""The C++ runtime, and the scripts around the compiler."""

"""What builds a wheel: the locked toolchains, or this machine's own. See `interface.py`."""

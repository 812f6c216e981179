"""Check a wheel without running it. `stage.py` lists the checks, and each has a file."""

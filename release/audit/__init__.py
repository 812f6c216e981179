"""Check a wheel without running it. `checks.py` lists the checks; each has its own file."""

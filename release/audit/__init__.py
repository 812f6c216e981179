"""Check a wheel without running it. Each check has a file of its name, with a `check` function.

To add a rule, yield another `Problem` in its check's file. To add a check, write such a file and
list it in `stage.py`. Describe either in docs/reference/audit.md.
"""

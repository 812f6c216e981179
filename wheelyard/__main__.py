"""`python -m wheelyard`."""

from wheelyard.tasks.program import main

main()

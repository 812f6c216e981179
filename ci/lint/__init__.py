"""Run pylint on changed files, in parallel and with a cache."""

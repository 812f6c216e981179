"""The worker process. It runs on the project's Python, so it imports only pylint and the stdlib."""

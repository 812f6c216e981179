from support.linting import isolated_environment, repo  # noqa: F401

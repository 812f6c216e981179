from support.github_fixtures import github, repo  # noqa: F401

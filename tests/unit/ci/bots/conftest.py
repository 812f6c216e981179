from support.github_fixtures import bots, github, issue, pull, repo  # noqa: F401

from support.github_fixtures import bots, issue, pull  # noqa: F401

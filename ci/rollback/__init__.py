"""Finds rollbacks in commit messages, and keeps one issue for each rolled-back pull request."""

from wheelyard.ci.rollback.reading import Verdict, classify

__all__ = ["Verdict", "classify"]

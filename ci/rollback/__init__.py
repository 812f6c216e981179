"""Find rollbacks in commit messages, and keep one issue for each rolled-back pull request."""

from wheelyard.ci.rollback.classifier import Verdict, classify

__all__ = ["Verdict", "classify"]

"""Offers wheelyard's tasks to `invoke`."""

from wheelyard.tasks import namespace

__all__ = ["namespace"]

"""The chores around a release that CI does."""

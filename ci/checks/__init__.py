"""The `check` task: find problems in a repository that no wheel would reveal."""

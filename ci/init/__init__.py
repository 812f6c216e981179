"""The `init` task: set up wheelyard in an existing repository."""

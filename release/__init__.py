"""From a project to published wheels."""

"""Find the commit at which a task began to fail."""

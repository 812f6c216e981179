"""GitHub Actions support: the job matrix, step outputs and the job summary."""

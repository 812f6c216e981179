"""The GitHub API client, and access to the Actions environment."""

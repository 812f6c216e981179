"""What pip and people read: the pages, the support table and `latest/`."""

"""What a destination holds: the catalog, manifests and debug files."""

"""Publish releases to a folder or a bucket, and maintain them there."""

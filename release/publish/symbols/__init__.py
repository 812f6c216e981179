"""Publish debug symbols."""

"""Triage new issues and pull requests, and send reminders about stalled pull requests."""

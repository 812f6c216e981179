"""Packs, audits and tries wheels."""

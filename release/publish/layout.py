"""The names in a destination."""

PRIVATE = ".wheelyard/"
CATALOG = PRIVATE + "catalog.json"
STAGING = PRIVATE + "staging/"
REPLACED = PRIVATE + "replaced/"
LATEST = "latest/"
SIMPLE = "simple/"
PAGE = "index.html"
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"

CHANGING = (LATEST, SIMPLE, PAGE)
"""What follows the catalog. Everything else that is public never changes."""

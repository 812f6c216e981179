"""The paths inside a destination."""

PRIVATE = ".wheelyard/"
CATALOG = PRIVATE + "catalog.json"
CATALOG_COPY = PRIVATE + "catalog.copy.json"
LOCK = PRIVATE + "lock"
RESERVE = PRIVATE + "reserve"
STAGING = PRIVATE + "staging/"
REPLACED = PRIVATE + "replaced/"
LATEST = "latest/"
SIMPLE = "simple/"
PAGE = "index.html"
MANIFEST = "manifest.json"
CHECKSUMS = "SHA256SUMS"
SYMBOLS = "symbols.json"
BUILD_IDS = "buildid/"

MIRROR = (LATEST, SIMPLE, PAGE)
"""These and the variants' indexes derive from the catalog. Other public files are immutable."""


def simple(variant: str) -> str:
    """The folder of a variant's index. That of "" is the main one."""
    return f"{variant}/{SIMPLE}" if variant else SIMPLE


def debuginfo(build_id: str) -> str:
    """The path at which a debuginfod client asks for a binary's symbols."""
    return f"{BUILD_IDS}{build_id}/debuginfo"

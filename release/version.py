"""Which version a release gets when its own is taken."""

from collections.abc import Iterable

from packaging.version import Version


def newest_of_series(version: Version, published: Iterable[Version]) -> Version:
    """The last of `version` and its published post-releases."""
    series = (other for other in published if _without_post(other) == _without_post(version))
    return max([version, *series])


def next_post_release(version: Version) -> Version:
    return version.__replace__(post=(version.post or 0) + 1)


def _without_post(version: Version) -> Version:
    return version.__replace__(post=None)

"""Where a package index lists its files."""

import pytest

from wheelyard.release.publish.pypi.index import simple_url_of


@pytest.mark.parametrize(
    ("upload", "simple"),
    [
        ("https://upload.example.invalid/legacy/", "https://example.invalid/simple/"),
        ("https://test.example.invalid/legacy", "https://test.example.invalid/simple/"),
        ("https://upload.example.invalid/team", "https://upload.example.invalid/team/simple/"),
    ],
)
def test_the_simple_url_is_derived_from_the_upload_url(upload, simple):
    assert simple_url_of(upload) == simple

"""Yanking a release, and undoing it."""

import pytest

from support.publishing import assert_consistent, publish_versions, remove
from wheelyard.core.errors import PublishError
from wheelyard.release.publish.maintain import yank

OLD = "1.0/tiny-1.0-py3-none-any.whl"


def test_a_yank_reaches_the_pages_even_if_the_previous_version_is_damaged(storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0", "2.0")
    remove(storage, OLD)
    with pytest.raises(PublishError, match=f"latest/ is not: .*{OLD} is missing"):
        yank.yank(storage, "2.0", "Crashes", dry_run=False)
    assert b'data-yanked="Crashes"' in storage.read("simple/tiny/index.html")[0]
    publish_versions(storage, tmp_path, "1.0")
    assert_consistent(storage, "1.0")

"""Pruning beside other runs."""

import os
import time

import pytest
from packaging.version import Version

from support.publishing import (
    assert_consistent,
    publish_versions,
)
from support.wheels import make_wheel
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import bundle
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.maintain import prune, yank
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.storage.interface import ABSENT


def test_a_nightly_that_became_latest_since_the_plan_stays(storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0.dev1", "1.0.dev2")
    plan = prune.make_plan(storage, prune.Retention(1, None))
    yank.yank(storage, "1.0.dev2", "", dry_run=False)
    assert (plan.versions, prune.execute(storage, plan)) == (["1.0.dev1"], [])
    assert_consistent(storage, "1.0.dev1")


def test_an_abandoned_upload_is_fenced_and_then_deleted(storage, gcs_server, tmp_path):
    publish_versions(storage, tmp_path, "1.0")
    slow = bundle.make([make_wheel(tmp_path, "2.0")])
    old, recent = f".wheelyard/staging/{slow.claim.attempt}/a", ".wheelyard/staging/recent/a"
    for name in (old, recent):
        storage.write(name, b"staged", ABSENT)
    long_ago = time.time() - 25 * 3600
    if not storage.is_bucket:
        os.utime(storage.link(old), (long_ago, long_ago))
    elif not gcs_server.buckets:
        pytest.skip("only our own server can age an object")
    else:
        next(iter(gcs_server.buckets.values()))[f"team wheels/{old}"].written = long_ago
    prune.execute(storage, prune.make_plan(storage, prune.Retention(None, None)))
    assert list(storage.entries(".wheelyard/staging/")) == [recent]
    with pytest.raises(PublishError, match="pruned as abandoned"):
        Publisher(storage).publish(slow)
    assert catalog_files.read(storage)[0].find(Version("2.0")) is None

"""Finding and repairing damage to files, pages and the catalog."""

from dataclasses import replace

import pytest

from support.publishing import (
    assert_consistent,
    overwrite,
    publish,
    publish_versions,
    read_all,
    remove,
)
from support.wheels import make_wheel
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import catalog, repair, verify, yank
from wheelyard.release.publish.destination import open_destination

OLD, NEW = "1.0/tiny-1.0-py3-none-any.whl", "2.0/tiny-2.0-py3-none-any.whl"


@pytest.mark.parametrize("content", [None, b"garbage"])
@pytest.mark.parametrize(
    "name",
    [
        *(NEW, f"{OLD}.metadata", "1.0/SHA256SUMS", "2.0/manifest.json"),
        *("latest/manifest.json", "latest/tiny-2.0.tar.gz", "index.html", "simple/tiny/index.html"),
    ],
)
def test_verify_finds_damage_and_repair_restores_the_file(storage, tmp_path, name, content):
    publish_versions(storage, tmp_path, "1.0", "2.0")
    intact = read_all(storage)
    if content:
        overwrite(storage, name, content)
    else:
        remove(storage, name)
    (problem,) = verify.verify(storage, None).problems
    assert problem.startswith(f"{name} ")
    repairs = repair.repair(storage)
    assert (repairs.problems, name in repairs.done[-1]) == ([], True)
    after = read_all(storage)
    backups = [after.pop(added) for added in after.keys() - intact.keys()]
    assert backups == ([content] if content else [])
    assert after == intact
    assert repair.repair(storage).done == []


def test_verify_reads_the_bytes_and_not_the_recorded_hash(bucket, gcs_server, tmp_path):
    storage = open_destination(bucket, tmp_path)
    publish(storage, make_wheel(tmp_path))
    (objects,) = gcs_server.buckets.values()
    objects[f"team wheels/{OLD}"] = replace(objects[f"team wheels/{OLD}"], content=b"corrupt")
    assert verify.verify(storage, None).problems[0].startswith(f"{OLD} has sha256")


def test_a_page_that_omits_a_release_is_found(storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0")
    page = storage.read("index.html")[0]
    publish_versions(storage, tmp_path, "2.0")
    overwrite(storage, "index.html", page)
    assert verify.verify(storage, None).problems[0].startswith("index.html does not offer")


def test_a_lost_catalog_stops_publishing_and_is_rebuilt_from_the_manifests(storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0", "2.0")
    files = [release.files for release in catalog.read(storage)[0].releases]
    remove(storage, ".wheelyard/catalog.json")
    overwrite(storage, f"{NEW}.metadata", b"garbage")
    with pytest.raises(PublishError, match="has lost"):
        publish_versions(storage, tmp_path, "3.0")
    assert "yank" in repair.repair(storage).warnings[0]
    assert [release.files for release in catalog.read(storage)[0].releases] == files
    assert catalog.read(storage)[0].latest.standalone == ("tiny",)
    assert_consistent(storage, "2.0")


def test_an_older_copy_of_the_catalog_drops_no_release(storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0")
    older = storage.read(".wheelyard/catalog.json")[0]
    publish_versions(storage, tmp_path, "2.0")
    overwrite(storage, ".wheelyard/catalog.json", older)
    with pytest.raises(PublishError, match=r"has 2\.0 as latest"):
        publish_versions(storage, tmp_path, "1.5")
    with pytest.raises(PublishError, match=r"has 2\.0 as latest"):
        yank.yank(storage, "1.0", "", dry_run=False)
    assert repair.repair(storage).problems == []
    assert_consistent(storage, "2.0")

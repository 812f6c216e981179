"""Finding and repairing damage to files, pages and the catalog."""

from dataclasses import replace

import pytest

from support import cli
from support.publishing import (
    overwrite,
    publish,
    publish_versions,
    read_all,
    remove,
)
from support.wheels import make_wheel
from wheelyard.release.publish.maintain import repair, verify
from wheelyard.release.publish.storage.destination import open_destination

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


def test_a_dry_run_reports_what_a_repair_then_does_and_changes_nothing(
    destination, storage, tmp_path
):
    publish_versions(storage, tmp_path, "1.0", "2.0")
    for name in (NEW, "simple/tiny/index.html", ".wheelyard/catalog.json"):
        remove(storage, name)
    overwrite(storage, "1.0/SHA256SUMS", b"garbage")
    damaged, words = read_all(storage), ("releases.repair", "--at", destination)
    planned = cli.run_json(*words, "--dry-run", cwd=tmp_path)
    assert "nothing has changed" in cli.run(*words, "--dry-run", cwd=tmp_path).stdout
    assert read_all(storage) == damaged
    assert f"restored {NEW}" in planned["done"]
    assert cli.run_json(*words, cwd=tmp_path) == planned | {"dry_run": False}

"""A lost or overwritten manifest, and other damage whose advice must lead to an end."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from support import projects
from support.publishing import (
    assert_consistent,
    copy_stored_format,
    overwrite,
    publish,
    publish_versions,
    read_all,
    remove,
)
from support.wheels import make_sdist, make_wheel, with_record
from wheelyard.core.errors import CheckError, PublishError
from wheelyard.release import pipeline
from wheelyard.release.compare.changes import Comparison
from wheelyard.release.dist.files import find
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.gate.target import Target
from wheelyard.release.publish import bundle
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.catalog.manifest import ALWAYS_LISTED
from wheelyard.release.publish.maintain import repair, verify, yank
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.layout import CATALOG, CATALOG_COPY

MANIFEST = "1.0/manifest.json"
FOLDER_ONLY = pytest.mark.parametrize("destination", ["folder"], indirect=True)


@pytest.fixture
def files(tmp_path):
    checks = (Check("contents", Status.PASSED, ""),)
    wheel = with_record(make_wheel(tmp_path), commit="c0ffee", cuda="12.9", checks=checks)
    return [wheel, make_sdist(tmp_path)]


def harm(storage, name, content):
    if content is None:
        remove(storage, name)
    else:
        overwrite(storage, name, content)


def manifest_of(storage):
    return json.loads(storage.read(MANIFEST)[0])


def without_manifest(storage):
    return {name: one for name, one in storage.entries("1.0/").items() if name != MANIFEST}


@pytest.mark.parametrize("content", [None, b"garbage"])
def test_the_same_files_bring_back_the_same_bytes(storage, files, tmp_path, content):
    publish(storage, *files)
    publish_versions(storage, tmp_path, "2.0")
    before = read_all(storage)
    harm(storage, MANIFEST, content)
    publish(storage, *files)
    after = read_all(storage)
    kept = [after.pop(name) for name in after.keys() - before.keys()]
    assert (after, kept) == (before, [content] if content else [])


@pytest.mark.parametrize("content", [None, b"garbage"])
def test_the_same_files_with_other_records_give_a_new_manifest(storage, files, tmp_path, content):
    api = Comparison(Status.PASSED, "no breaks", "0.9", "1.0")
    Publisher(storage).publish(bundle.make(files, api))
    publish_versions(storage, tmp_path, "2.0")
    before = without_manifest(storage)
    harm(storage, MANIFEST, content)
    publish(storage, files[1], with_record(files[0], commit=None, cuda=None, toolchain="new"))
    assert_consistent(storage, "2.0")
    wheel, sdist = manifest_of(storage)["files"]
    assert (wheel["toolchain"], wheel["commit"], wheel["cuda"]) == ("new", "c0ffee", "12.9")
    assert (wheel["checks"]["contents"], sdist["name"]) == ("passed", "tiny-1.0.tar.gz")
    assert without_manifest(storage) == before


@pytest.mark.parametrize("content", [None, b"garbage"])
def test_repair_rebuilds_it_until_the_original_is_published(storage, files, tmp_path, content):
    publish(storage, *files)
    publish_versions(storage, tmp_path, "2.0")
    original, before = storage.read(MANIFEST)[0], without_manifest(storage)
    harm(storage, MANIFEST, content)
    planned, result = repair.repair(storage, dry_run=True), repair.repair(storage)
    assert (result.problems, result.done) == ([], planned.done)
    assert f"rebuilt {MANIFEST} from the catalog" in "\n".join(result.done)
    assert_consistent(storage, "2.0")
    wheel = manifest_of(storage)["files"][0]
    assert wheel["checks"] == dict.fromkeys(ALWAYS_LISTED, "not run")
    assert (wheel["commit"], wheel["cuda"]) == ("c0ffee", "12.9")
    assert repair.repair(storage).done == []
    yank.yank(storage, "2.0", "", dry_run=False)  # `latest/` gets the rebuilt one.
    assert publish(storage, *files).warnings == []
    assert (storage.read(MANIFEST)[0], without_manifest(storage)) == (original, before)
    assert_consistent(storage, "1.0")


@FOLDER_ONLY
def test_the_copy_in_latest_beats_a_new_manifest(storage, files):
    publish(storage, *files)
    before = read_all(storage)
    remove(storage, MANIFEST)
    publish(storage, with_record(files[0], toolchain="new"))
    assert read_all(storage) == before


@FOLDER_ONLY
def test_a_promotion_supplies_it(storage, files, tmp_path):
    staging = open_destination("staging", tmp_path)
    publish(storage, *files)
    publish(staging, with_record(files[0], toolchain="new"), files[1])
    publish_versions(storage, tmp_path, "2.0")
    remove(storage, MANIFEST)
    Publisher(storage).publish(bundle.of_stored(staging, catalog_files.read(staging)[0].latest))
    assert manifest_of(storage)["files"][0]["toolchain"] == "new"
    assert_consistent(storage, "2.0")


@pytest.mark.parametrize("content", [None, b"garbage"])
@pytest.mark.parametrize("task", ["publish", "repair"])
@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_a_destination_of_an_earlier_release(tmp_path, number, task, content):
    storage = copy_stored_format(number, tmp_path / "copy")
    dist = shutil.copytree(tmp_path / "copy/1.0", tmp_path / "dist")
    publish(storage, make_wheel(tmp_path, "3.0"))
    before = without_manifest(storage)
    harm(storage, MANIFEST, content)
    if task == "repair":
        assert repair.repair(storage).problems == []
    else:
        publish(storage, *find(dist))
    assert_consistent(storage, "3.0")
    assert without_manifest(storage) == before


@FOLDER_ONLY
@pytest.mark.parametrize("require_gpu", [True, ["*x86_64"]])
def test_a_rebuilt_manifest_does_not_pass_for_a_gpu_test(storage, tmp_path, require_gpu):
    wheel = make_wheel(tmp_path, tag="cp312-cp312-manylinux_2_17_x86_64")
    publish(storage, with_record(wheel, commit="c0ffee", gpu_archs=("sm_90",), toolchain="ours"))
    publish_versions(storage, tmp_path, "2.0")
    remove(storage, MANIFEST)
    repair.repair(storage)
    projects.configure(tmp_path, publish={"require-gpu": require_gpu})
    with pytest.raises(CheckError, match="no GPU has tested"):
        pipeline.promote(storage, "1.0", Target(str(tmp_path / "final")), tmp_path)


def test_a_claim_that_lost_its_staged_manifest_is_finished(storage, files):
    claim = bundle.make(files).claim
    catalog_files.update(storage, lambda catalog: catalog.with_claim(claim))
    assert "Publish the same files again" in repair.repair(storage).problems[0]
    assert publish(storage, files[1], with_record(files[0], toolchain="new")).warnings == []
    assert_consistent(storage, "1.0")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_with_both_catalogs_lost_too_the_pages_restore_the_version(storage, tmp_path, version):
    publish_versions(storage, tmp_path, "1.0", "2.0")
    for name in (CATALOG, CATALOG_COPY, f"{version}/manifest.json"):
        remove(storage, name)
    assert repair.repair(storage).problems == []
    assert [one.version for one in catalog_files.read(storage)[0].live] == ["2.0", "1.0"]
    assert_consistent(storage, "2.0")


def test_pages_without_any_release_stop_blocking_after_a_repair(tmp_path):
    storage = copy_stored_format(1, tmp_path / "copy")
    for name in ("1.0", "latest", ".wheelyard"):
        shutil.rmtree(tmp_path / "copy" / name)
    with pytest.raises(PublishError, match="has lost"):
        publish_versions(storage, tmp_path, "2.0")
    assert repair.repair(storage).problems == []
    publish_versions(storage, tmp_path, "2.0")
    assert_consistent(storage, "2.0")


def test_repair_does_not_advise_a_repair(storage):
    with pytest.raises(PublishError, match="holds no catalog") as raised:
        repair.repair(storage)
    assert "repair" not in raised.value.advice
    assert read_all(storage) == {}


def test_repair_names_a_second_folder_of_a_version(tmp_path):
    storage, other = (open_destination(name, tmp_path) for name in ("out", "other"))
    publish_versions(storage, tmp_path, "1.0")
    publish_versions(other, tmp_path, "1.0.0")
    shutil.copytree(tmp_path / "other/1.0.0", tmp_path / "out/1.0.0")
    result = repair.repair(storage)
    assert result.done == []
    assert result.problems[0].startswith("1.0.0/ is a second folder of 1.0. To move one")


def test_an_edit_that_keeps_the_objects_metadata(bucket, gcs_server, tmp_path):
    storage, wheel = open_destination(bucket, Path()), "1.0/tiny-1.0-py3-none-any.whl"
    publish_versions(storage, tmp_path, "1.0")
    (objects,) = gcs_server.buckets.values()
    for name in (f"team wheels/{MANIFEST}", f"team wheels/{wheel}"):
        objects[name] = replace(objects[name], content=b"edited")
    assert f"restored {MANIFEST}" in repair.repair(storage).done
    (problem,) = verify.verify(storage, None).problems
    assert f"`gcloud storage mv '{storage.location}/{wheel}' " in problem
    remove(storage, wheel)
    assert repair.repair(storage).problems == []
    assert_consistent(storage, "1.0")

"""A destination after its catalog is lost, damaged or rolled back, or a claim is stuck."""

import json

import pytest

from support import cli
from support.publishing import (
    assert_consistent,
    copy_stored_format,
    overwrite,
    publish,
    publish_versions,
    read_all,
    remove,
)
from support.wheels import make_wheel
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import bundle
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.maintain import prune, repair, verify, yank
from wheelyard.release.publish.storage.layout import CATALOG, CATALOG_COPY

pytestmark = pytest.mark.slow

BOTH = (CATALOG, CATALOG_COPY)
REASON = "See https://forum.example.invalid/t/some-long-name/12"


def states(storage):
    releases = catalog_files.read(storage)[0].releases
    return {one.version: (one.state, one.yank_reason) for one in releases}


@pytest.mark.parametrize("content", [None, b"", b'{"format": 4, "releases": 1}'])
@pytest.mark.parametrize("name", BOTH)
def test_every_decision_survives_the_loss_of_either_object(storage, tmp_path, name, content):
    publish(storage, make_wheel(tmp_path, "0.1.dev1"), prereleases_can_be_latest=True)
    publish_versions(storage, tmp_path, "0.1.dev2", "1.0", "1.1")
    prune.execute(storage, prune.make_plan(storage, prune.Retention(keep=1, days=None)))
    yank.yank(storage, "1.1", REASON, dry_run=False)
    decided = states(storage)
    assert (decided["0.1.dev1"], decided["1.1"]) == (("pruned", ""), ("yanked", REASON))
    if content is None:
        remove(storage, name)
    else:
        overwrite(storage, name, content)
    (problem,) = verify.verify(storage, None).problems
    assert problem.startswith(f"{name} is ")
    assert repair.repair(storage).problems == []
    assert states(storage) == decided
    assert catalog_files.read(storage)[0].prereleases_can_be_latest
    assert_consistent(storage, "1.0")
    assert content is None or content in read_all(storage).values()


def test_with_both_objects_lost_the_manifests_and_pages_restore_it(storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0", "2.0", "2.1")
    yank.yank(storage, "2.1", REASON, dry_run=False)
    before, decided = catalog_files.read(storage)[0], states(storage)
    for name in BOTH:
        remove(storage, name)
    overwrite(storage, "2.0/tiny-2.0-py3-none-any.whl.metadata", b"garbage")
    with pytest.raises(PublishError, match="has lost"):
        publish_versions(storage, tmp_path, "3.0")
    assert "may be lost" in repair.repair(storage).warnings[0]
    after = catalog_files.read(storage)[0]
    assert [one.files for one in after.releases] == [one.files for one in before.releases]
    assert (states(storage), after.latest.standalone) == (decided, ("tiny",))
    assert_consistent(storage, "2.0")


@pytest.mark.parametrize("names", [[CATALOG], [CATALOG_COPY], BOTH])
def test_an_older_catalog_that_is_put_back_drops_nothing(storage, tmp_path, names):
    publish_versions(storage, tmp_path, "1.0", "2.0")
    older = storage.read(CATALOG)[0]
    publish_versions(storage, tmp_path, "1.1")
    yank.yank(storage, "1.0", REASON, dry_run=False)
    decided = states(storage)
    for name in names:
        overwrite(storage, name, older)
    assert verify.verify(storage, None).problems
    if names == BOTH:
        with pytest.raises(PublishError, match=r"serves 1\.1, which its catalog has lost"):
            publish_versions(storage, tmp_path, "1.5")
        assert repair.repair(storage).problems == []
    publish_versions(storage, tmp_path, "1.5")
    assert states(storage) == decided | {"1.5": ("live", "")}
    assert_consistent(storage, "2.0")


@pytest.mark.parametrize("decision", ["yank", "undo", "prune"])
def test_both_objects_put_back_past_one_decision_do_not_lose_it(storage, tmp_path, decision):
    publish_versions(storage, tmp_path, "0.1.dev1", "0.1.dev2", "1.0", "2.0", "2.1")
    yank.yank(storage, "2.1", REASON, dry_run=False)
    older = storage.read(CATALOG)[0]
    if decision == "prune":
        prune.execute(storage, prune.make_plan(storage, prune.Retention(keep=1, days=None)))
    else:
        yank.yank(storage, *{"yank": ("2.0", ""), "undo": ("2.1", None)}[decision], dry_run=False)
    decided = states(storage)
    for name in BOTH:
        overwrite(storage, name, older)
    with pytest.raises(PublishError, match="pages that are newer than its catalog"):
        publish_versions(storage, tmp_path, "1.5")
    assert repair.repair(storage).problems == []
    assert states(storage) == decided
    publish_versions(storage, tmp_path, "3.0")
    assert_consistent(storage, "3.0")


def test_a_yank_that_only_the_pages_of_format_3_show_is_kept(tmp_path):
    storage = copy_stored_format(3, tmp_path / "copy")
    for name in ("simple/tiny/index.html", "simple/tiny-cuda12/index.html"):
        overwrite(storage, name, storage.read(name)[0].replace(b"<a ", b'<a data-yanked="No" '))
    with pytest.raises(PublishError, match="pages that are newer than its catalog"):
        publish_versions(storage, tmp_path, "0.5")
    repair.repair(storage)
    assert states(storage) == {"1.0": ("yanked", "No")}


@pytest.mark.parametrize("name", BOTH)
def test_a_later_format_in_either_object_is_never_repaired_away(storage, tmp_path, name):
    publish_versions(storage, tmp_path, "1.0")
    overwrite(storage, name, b'{"format": 6}')
    before = read_all(storage)
    with pytest.raises(PublishError, match="has format 6"):
        repair.repair(storage)
    assert read_all(storage) == before


@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_first_change_gives_an_earlier_format_its_copy(tmp_path, number):
    storage = copy_stored_format(number, tmp_path / "copy")
    decided = states(storage)
    repair.repair(storage)
    # Earlier releases refuse a format above 3, so none can leave the copy behind.
    assert json.loads(storage.read(CATALOG)[0])["format"] == 5
    remove(storage, CATALOG)
    assert states(storage) == decided


def test_a_claim_whose_files_are_gone_can_be_abandoned(destination, storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0")
    there, lost = (make_wheel(tmp_path / "dist", "2.0", tag=f"py{n}-none-any") for n in (2, 3))
    overwrite(storage, f"2.0/{there.path.name}", there.path.read_bytes())
    claim = bundle.make([there, lost]).claim
    catalog_files.update(storage, lambda catalog: catalog.with_claim(claim))
    rebuilt = make_wheel(tmp_path, "2.0", files={"more.py": ""})
    with pytest.raises(PublishError):
        publish(storage, rebuilt)
    words = "releases.repair", "--at", destination
    assert "--abandon 2.0" in cli.run(*words, cwd=tmp_path, status=1).stdout
    assert "abandoned the claim of 2.0" in cli.run(*words, "--abandon=2.0", cwd=tmp_path).stdout
    publish(storage, rebuilt)
    assert_consistent(storage, "2.0")
    assert there.path.read_bytes() in read_all(storage).values()


def test_a_published_version_cannot_be_abandoned(storage, tmp_path):
    publish_versions(storage, tmp_path, "1.0")
    before = read_all(storage)
    with pytest.raises(PublishError, match="is live, not an unfinished claim"):
        repair.repair(storage, "1.0")
    assert read_all(storage) == before

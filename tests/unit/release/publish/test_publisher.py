import hashlib
import json

import pytest

from support import publishing
from support.wheels import make_wheel
from wheelyard.core.errors import CheckError, PublishError
from wheelyard.release.dist.files import DistFile
from wheelyard.release.publish import bundle
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.publisher import Publisher, PublishStatus, VersionTaken
from wheelyard.release.publish.storage.interface import ABSENT

WHEEL = "tiny-1.0-py3-none-any.whl"
FOLDER_ONLY = pytest.mark.parametrize("destination", ["folder"], indirect=True)


@pytest.fixture
def publish(storage, tmp_path):
    def publish_one(version, **options):
        return publishing.publish(storage, make_wheel(tmp_path / "dist", version, **options))

    return publish_one


def names_in(storage, folder):
    return {name.removeprefix(folder) for name in storage.entries(folder)}


def state_of(storage):
    prefixes = ("1.0/", "latest/", "simple/", "index.html", ".wheelyard/catalog.json")
    return [storage.entries(prefix) for prefix in prefixes]


def test_a_release_has_the_documented_layout(storage, publish):
    assert publish("1.0").result is PublishStatus.PUBLISHED
    own = {WHEEL, f"{WHEEL}.metadata", "SHA256SUMS", "manifest.json"}
    assert names_in(storage, "1.0/") == own
    assert names_in(storage, "latest/") == own | {"index.html"}
    assert names_in(storage, ".wheelyard/staging/") == set()
    wheel = storage.read(f"1.0/{WHEEL}")[0]
    sha256 = hashlib.sha256(wheel).hexdigest()
    manifest = json.loads(storage.read("1.0/manifest.json")[0])
    assert (manifest["format"], manifest["version"]) == (1, "1.0")
    (file,) = manifest["files"]
    assert (file["name"], file["size"], file["sha256"]) == (WHEEL, len(wheel), sha256)
    assert storage.read("1.0/SHA256SUMS")[0].decode() == f"{sha256}  {WHEEL}\n"


@FOLDER_ONLY
def test_latest_is_the_highest_final_version(storage, publish):
    latests = [publish(version).latest for version in ("1.0rc1", "1.9", "1.10", "1.2", "2.0a1")]
    assert latests == ["1.0rc1", "1.9", "1.10", "1.10", "1.10"]
    wheels = {name for name in names_in(storage, "latest/") if name.endswith(".whl")}
    assert wheels == {"tiny-1.10-py3-none-any.whl"}
    assert json.loads(storage.read("latest/manifest.json")[0])["version"] == "1.10"


def test_republishing_the_same_release_writes_nothing(storage, publish):
    publish("1.0")
    before = state_of(storage)
    assert publish("1.0").result is PublishStatus.ALREADY_PUBLISHED
    assert state_of(storage) == before


@pytest.mark.parametrize(("version", "files"), [("1.0", {"more.py": ""}), ("1.0.0", {})])
def test_a_published_version_never_changes(storage, publish, version, files):
    publish("1.0")
    before = state_of(storage)
    with pytest.raises(VersionTaken, match="published with other wheels"):
        publish(version, files=files)
    assert state_of(storage) == before


def test_a_subset_of_a_release_is_accepted_and_a_conflict_shows_both_hashes(storage, tmp_path):
    first, second = (make_wheel(tmp_path, tag=f"py{n}-none-any") for n in (2, 3))
    publishing.publish(storage, first, second)
    assert publishing.publish(storage, first).result is PublishStatus.ALREADY_PUBLISHED
    other = make_wheel(tmp_path, files={"more.py": ""})
    with pytest.raises(
        PublishError, match=f"{second.record.sha256} there, and {other.record.sha256}"
    ):
        publishing.publish(storage, other)


def test_a_wheel_that_changes_after_its_checks_is_not_published(storage, tmp_path):
    checked = bundle.make([make_wheel(tmp_path)])
    make_wheel(tmp_path, files={"more.py": ""})
    with pytest.raises(PublishError, match="changed while it was copied"):
        Publisher(storage).publish(checked)
    assert publishing.read_all(storage) == {}


def test_a_claim_without_staged_files_blocks_no_other_and_a_rerun_finishes_it(
    storage, publish, tmp_path
):
    claim = bundle.make([make_wheel(tmp_path, "2.0")]).claim
    catalog_files.update(storage, lambda old: old.with_claim(claim))
    assert "2.0 is claimed but unfinished" in publish("1.0").warnings[0]
    publish("2.0")
    publishing.assert_consistent(storage, "2.0")


def test_a_dry_run_writes_nothing_and_still_finds_a_conflict(storage, publish, tmp_path):
    publish("1.0")
    before, dry = state_of(storage), Publisher(storage, dry_run=True)
    dry.check_destination({"tiny"})
    outcome = dry.publish(bundle.make([make_wheel(tmp_path, "2.0")]))
    assert (outcome.result, outcome.latest, outcome.install) == (PublishStatus.DRY_RUN, "2.0", None)
    with pytest.raises(PublishError, match="other wheels"):
        dry.publish(bundle.make([make_wheel(tmp_path, "1.0", files={"more.py": ""})]))
    assert state_of(storage) == before
    assert storage.entries("2.0/") == {}


@FOLDER_ONLY
def test_another_projects_destination_is_refused(storage, publish):
    publish("1.0")
    with pytest.raises(PublishError, match="holds the releases of tiny"):
        Publisher(storage).check_destination({"other"})


def test_a_damaged_version_is_restored_by_the_run_that_has_the_file(storage, publish, tmp_path):
    first, second = (make_wheel(tmp_path, tag=f"py{n}-none-any") for n in (2, 3))
    publishing.publish(storage, first, second)
    publish("2.0")
    publishing.overwrite(storage, f"1.0/{WHEEL}", b"other")
    with pytest.raises(PublishError, match=f"damaged:\n1.0/{WHEEL} has changed") as raised:
        publishing.publish(storage, first)
    assert "repair" not in raised.value.advice
    publishing.publish(storage, second)
    publishing.assert_consistent(storage, "2.0")
    assert b"other" in publishing.read_all(storage).values()


@pytest.mark.parametrize(
    ("content", "problem"),
    [(b'{"format": 6}', "has format 6"), (b"{", "damaged"), (b"\xff", "damaged")],
)
def test_an_unreadable_catalog_is_left_alone(storage, publish, content, problem):
    storage.write(".wheelyard/catalog.json", content, ABSENT)
    with pytest.raises(PublishError, match=problem):
        publish("1.0")
    assert storage.read(".wheelyard/catalog.json")[0] == content


@FOLDER_ONLY
def test_a_renamed_wheel_is_refused(storage, tmp_path):
    renamed = make_wheel(tmp_path, "0.9").path.rename(tmp_path / WHEEL)
    with pytest.raises(CheckError, match=r"that it is tiny 0\.9"):
        publishing.publish(storage, DistFile.load(renamed))


@FOLDER_ONLY
def test_metadata_is_escaped_in_pages(storage, publish):
    publish("1.0", fields='Requires-Python: >=3"><script>\n')
    page = storage.read("index.html")[0].decode()
    assert '"><script>' not in page
    assert "&gt;=3&quot;&gt;&lt;script&gt;" in page


@FOLDER_ONLY
def test_the_install_line_uses_an_index_only_for_dependencies(publish):
    assert "--no-index" in publish("1.0", fields='Requires-Dist: a; extra == "x"\n').install
    assert "--no-index" not in publish("2.0", fields="Requires-Dist: numpy\n").install

import hashlib
import json
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.wheels import make_wheel, pip_install
from wheelyard.core.errors import CheckError, PublishError
from wheelyard.release.publish import catalog
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.storage import ABSENT
from wheelyard.release.record import Wheel

WHEEL = "tiny-1.0-py3-none-any.whl"


@pytest.fixture
def publish(storage, tmp_path):
    def publish_one(version, **options):
        return Publisher(storage).publish([make_wheel(tmp_path / "dist", version, **options)])

    return publish_one


def names_in(storage, folder):
    return {name.removeprefix(folder) for name in storage.entries(folder)}


def state_of(storage):
    prefixes = ("1.0/", "latest/", "simple/", "index.html", ".wheelyard/catalog.json")
    return [storage.entries(prefix) for prefix in prefixes]


def test_a_release_has_the_documented_layout(storage, publish):
    assert publish("1.0").result == "published"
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


def test_pip_installs_from_each_page(storage, publish, tmp_path):
    printed = publish("1.0").install
    publish("2.0+cu12")
    simple = storage.link("simple/")
    index = simple if "://" in simple else Path(simple).as_uri()
    ways = [
        (shlex.split(printed)[2:], "1.0"),
        (["--no-index", "--find-links", storage.link("latest/index.html"), "tiny"], "2.0+cu12"),
        (["--index-url", index, "tiny<2"], "1.0"),
    ]
    for number, (words, version) in enumerate(ways):
        pip_install(tmp_path / str(number), *words)
        assert (tmp_path / f"{number}/tiny.py").read_text() == f"VERSION = '{version}'\n"


def test_latest_is_the_highest_final_version(storage, publish):
    latests = [publish(version).latest for version in ("1.0rc1", "1.9", "1.10", "1.2", "2.0a1")]
    assert latests == ["1.0rc1", "1.9", "1.10", "1.10", "1.10"]
    wheels = {name for name in names_in(storage, "latest/") if name.endswith(".whl")}
    assert wheels == {"tiny-1.10-py3-none-any.whl"}
    assert json.loads(storage.read("latest/manifest.json")[0])["version"] == "1.10"


def test_the_same_release_again_writes_nothing(storage, publish):
    publish("1.0")
    before = state_of(storage)
    assert publish("1.0").result == "already published"
    assert state_of(storage) == before


@pytest.mark.parametrize(("version", "files"), [("1.0", {"more.py": ""}), ("1.0.0", {})])
def test_a_published_version_never_changes(storage, publish, version, files):
    publish("1.0")
    before = state_of(storage)
    with pytest.raises(PublishError, match="published with other wheels"):
        publish(version, files=files)
    assert state_of(storage) == before


def test_racing_publishers_leave_one_winner_and_the_highest_latest(destination, storage, tmp_path):
    def attempt(number):
        version = ("1.0", "1.0", "1.0", "2.0", "3.0", "1.5")[number]
        wheel = make_wheel(tmp_path / str(number), version, files={"n.py": str(number)})
        try:
            Publisher(open_destination(destination, tmp_path)).publish([wheel])
        except PublishError as error:
            return str(error)
        return wheel

    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(attempt, range(6)))
    winners = [result for result in results if isinstance(result, Wheel)]
    assert sorted(str(wheel.version) for wheel in winners) == ["1.0", "1.5", "2.0", "3.0"]
    assert all("other wheels" in result for result in results if isinstance(result, str))
    for wheel in winners:
        assert storage.read(f"{wheel.version}/{wheel.path.name}")[0] == wheel.path.read_bytes()
    assert {name[:8] for name in names_in(storage, "latest/") if "tiny" in name} == {"tiny-3.0"}
    assert names_in(storage, ".wheelyard/staging/") == set()


def test_a_dry_run_writes_nothing_and_still_finds_a_conflict(storage, publish, tmp_path):
    publish("1.0")
    before, dry = state_of(storage), Publisher(storage, dry_run=True)
    dry.check_destination({"tiny"})
    outcome = dry.publish([make_wheel(tmp_path, "2.0")])
    assert (outcome.result, outcome.latest, outcome.install) == ("dry run", "2.0", None)
    with pytest.raises(PublishError, match="other wheels"):
        dry.publish([make_wheel(tmp_path, "1.0", files={"more.py": ""})])
    assert state_of(storage) == before
    assert storage.entries("2.0/") == {}


@pytest.mark.parametrize("name", ["index.html", "latest/notes.txt", "1.0/notes.txt"])
def test_files_of_others_are_never_overwritten(storage, publish, name):
    storage.write(name, b"mine", ABSENT)

    def release():
        Publisher(storage).check_destination({"tiny"})
        publish("1.0")

    with pytest.raises(PublishError, match=name):
        release()
    assert storage.read(name)[0] == b"mine"


def test_a_file_put_into_latest_stays(storage, publish):
    publish("1.0")
    storage.write("latest/NOTICE", b"mine", ABSENT)
    publish("2.0")
    assert storage.read("latest/NOTICE")[0] == b"mine"


def test_another_projects_destination_is_refused(storage, publish):
    publish("1.0")
    with pytest.raises(PublishError, match="holds the releases of tiny"):
        Publisher(storage).check_destination({"other"})


def test_a_damaged_version_is_not_reported_as_published(storage, publish):
    publish("1.0")
    storage.delete(f"1.0/{WHEEL}", storage.read(f"1.0/{WHEEL}")[1])
    with pytest.raises(PublishError, match=f"damaged: {WHEEL}"):
        publish("1.0")


@pytest.mark.parametrize(
    ("content", "problem"),
    [(b'{"format": 2}', "has format 2"), (b"{", "damaged"), (b"\xff", "damaged")],
)
def test_an_unreadable_catalog_is_left_alone(storage, publish, content, problem):
    storage.write(".wheelyard/catalog.json", content, ABSENT)
    with pytest.raises(PublishError, match=problem):
        publish("1.0")
    assert storage.read(".wheelyard/catalog.json")[0] == content


def test_a_renamed_wheel_is_refused(storage, tmp_path):
    renamed = make_wheel(tmp_path, "0.9").path.rename(tmp_path / WHEEL)
    with pytest.raises(CheckError, match=r"that it is tiny 0\.9"):
        Publisher(storage).publish([Wheel.load(renamed)])


def test_metadata_stays_text_in_pages(storage, publish):
    publish("1.0", fields='Requires-Python: >=3"><script>\n')
    page = storage.read("index.html")[0].decode()
    assert "<script>" not in page
    assert "&gt;=3&quot;&gt;&lt;script&gt;" in page


def test_the_install_line_uses_an_index_only_for_dependencies(publish):
    assert "--no-index" in publish("1.0", fields='Requires-Dist: a; extra == "x"\n').install
    assert "--no-index" not in publish("2.0", fields="Requires-Dist: numpy\n").install


def test_a_destination_of_format_1_stays_whole(tmp_path):
    stored = Path(__file__).with_name("format_1")
    storage = open_destination(str(shutil.copytree(stored, tmp_path / "copy")), tmp_path)
    outcome = Publisher(storage).publish([make_wheel(tmp_path, "2.0")])
    assert outcome.latest == "2.0"
    assert [release.version for release in catalog.read(storage)[0].live] == ["2.0", "1.0"]
    for path in (stored / "1.0").iterdir():
        assert storage.read(f"1.0/{path.name}")[0] == path.read_bytes()
    pip_install(tmp_path / "old", "--no-index", "-f", storage.link("index.html"), "tiny==1.0")

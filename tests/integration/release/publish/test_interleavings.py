"""Every task succeeds, whichever of its storage operations another task runs just before."""

import itertools
import shutil
from pathlib import Path

import pytest

from support.publishing import assert_consistent, overwrite, publish, remove
from support.wheels import make_wheel, with_record
from wheelyard.release.publish import bundle
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.maintain import prune, repair, yank
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.folder import FolderStorage

pytestmark = pytest.mark.slow


class Overtaken(FolderStorage):
    """A real folder, on which `rival` runs to its end before operation number `at`."""

    def __init__(self, root, rival, at, operations):
        super().__init__(root, connections=1)
        self.rival, self.operations_left, self.operations = rival, at, operations

    def _count(self, operation):
        if operation in self.operations:
            self.operations_left -= 1
            if self.operations_left == -1:
                self.rival(open_destination(self.location, Path(), 1))

    def entries(self, prefix):
        self._count("entries")
        return super().entries(prefix)

    def read(self, name):
        self._count("read")
        return super().read(name)

    def download(self, entry, sink):
        self._count("download")
        super().download(entry, sink)

    def write(self, name, content, generation):
        self._count("write")
        super().write(name, content, generation)

    def delete(self, entry):
        self._count("delete")
        super().delete(entry)


def repair_all(storage):
    assert repair.repair(storage).problems == []


def damage(storage):
    remove(storage, "0.9/manifest.json")
    remove(storage, "1.0/manifest.json")
    overwrite(storage, "1.0/SHA256SUMS", b"garbage")
    overwrite(storage, "latest/SHA256SUMS", b"garbage")


def lose_the_catalog(storage):
    overwrite(storage, ".wheelyard/catalog.json", b"garbage")
    remove(storage, ".wheelyard/catalog.copy.json")


@pytest.fixture
def tasks(tmp_path):
    """Each task, and the states that it leaves versions in."""
    staging = open_destination("staging", tmp_path, 1)
    publish(staging, make_wheel(tmp_path, "1.4"))
    promoted = catalog_files.read(staging)[0].latest
    wheels = {version: make_wheel(tmp_path, version) for version in ("1.2", "1.3")}
    again = with_record(make_wheel(tmp_path / "again", "0.9"), toolchain="another")
    return {
        "publish again": (lambda one: publish(one, again), {}),
        "publish": (lambda one: publish(one, wheels["1.2"]), {"1.2": "live"}),
        "publish another": (lambda one: publish(one, wheels["1.3"]), {"1.3": "live"}),
        "promote": (
            lambda one: Publisher(one).publish(bundle.of_stored(staging, promoted)),
            {"1.4": "live"},
        ),
        "yank": (lambda one: yank.yank(one, "1.0", "", dry_run=False), {"1.0": "yanked"}),
        "prune": (
            lambda one: prune.execute(one, prune.make_plan(one, prune.Retention(0, None))),
            {"0.1.dev1": "pruned"},
        ),
        "repair": (repair_all, {}),
    }


NAMING_A_GENERATION = ("download", "write", "delete")
ALL = (*NAMING_A_GENERATION, "entries", "read")
QUICK = [
    *((task, "publish another", None, ["download"]) for task in ("publish", "yank", "prune")),
    ("promote", "yank", None, ["download"]),
    ("repair", "repair", damage, NAMING_A_GENERATION),
    ("publish again", "repair", damage, ["write"]),
    ("repair", "publish again", damage, ["write"]),
    ("repair", "repair", lose_the_catalog, NAMING_A_GENERATION),
]
THOROUGH = [("publish", "promote", None, ALL), ("repair", "repair", damage, ALL)]


@pytest.mark.parametrize(
    ("task", "rival", "accident", "operations"),
    [*QUICK, *THOROUGH],
)
def test_a_task_that_is_overtaken_succeeds(tmp_path, tasks, task, rival, accident, operations):
    before = open_destination("before", tmp_path, 1)
    expected = {"0.1.dev1": "live", "0.9": "live", "1.0": "live"}
    for version in expected:
        publish(before, with_record(make_wheel(tmp_path, version), toolchain="first"))
    if accident:
        accident(before)
    expected |= tasks[task][1] | tasks[rival][1]
    latest = max(version for version, state in expected.items() if state == "live")
    for at in itertools.count():
        folder = shutil.copytree(before.location, tmp_path / str(at))
        overtaken = Overtaken(folder, tasks[rival][0], at, operations)
        tasks[task][0](overtaken)
        if overtaken.operations_left >= 0:
            assert at > 2
            break
        storage = open_destination(str(folder), Path(), 1)
        releases = catalog_files.read(storage)[0].releases
        assert {one.version: one.state for one in releases} == expected
        assert_consistent(storage, latest)

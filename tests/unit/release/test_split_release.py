"""The two ends of a release that is split over machines."""

import json
import shutil
from contextlib import nullcontext

import pytest

from support import cli, projects
from support.projects import AARCH64, BUILD
from support.wheels import make_sdist, make_wheel, with_record
from wheelyard.core import project as loading
from wheelyard.core import tables
from wheelyard.core import version as versions
from wheelyard.core.errors import CheckError, PublishError, UsageError
from wheelyard.release import pipeline
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.dist.record import path_for as record_path
from wheelyard.release.gate.target import Target
from wheelyard.release.preflight import Preflight
from wheelyard.release.publish.maintain import yank
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.run import Request

TARGET = Target(None)


class Split:
    """A committed project of one pure wheel, with records as its jobs would leave them."""

    def __init__(self, folder, **settings):
        self.root, self.built = folder / "project", folder / "project/wheels"
        self.commit = cli.commit_all(projects.write_pure(self.root, abi="pure", **settings))

    def build(self, version="1.0", *, job="one", files=None, **fields):
        wheel = make_wheel(self.built / job, version, files=files)
        return with_record(wheel, **{"build": BUILD, "commit": self.commit} | fields)

    def edit(self):
        projects.empty(self.built)
        (self.root / "news").write_text(self.commit)
        self.commit = cli.commit_all(self.root)

    def preflight(self):
        preflight = Preflight.open(Request(loading.find(self.root)), TARGET, for_later_jobs=True)
        return str(pipeline.choose_version(preflight))

    def release(self, *included, nightly=False):
        request = Request(loading.find(self.root), nightly=nightly, included=included)
        return pipeline.release_built(request, TARGET, self.built)


def test_a_wheel_of_two_jobs_is_published_once_with_the_worse_of_each_check(tmp_path):
    split = Split(tmp_path)
    for job, status in (("a", Status.PASSED), ("b", Status.NOT_RUN)):
        split.build(job=job, checks=(Check("import", Status.PASSED), Check("gpu", status)))
    wheel, sdist = split.release(make_sdist(tmp_path / "more").path.parent).dist_files
    assert [check.status for check in wheel.record.checks] == ["passed", "not run"]
    assert (split.root / "releases/1.0" / sdist.path.name).is_file()


def test_the_jobs_must_all_bring_the_same_sdist(tmp_path):
    split = Split(tmp_path, sdist=True)

    def add_sdist(job, commit, extra=b""):
        path = make_sdist(split.built / job).path
        path.write_bytes(path.read_bytes()[:4] + (extra or bytes(4)) + path.read_bytes()[8:])
        made = DistFile.unrecorded(path).with_record(
            checks=(Check("sdist", Status.PASSED),), commit=commit
        )
        record_path(path).write_bytes(tables.encode_stored(made.record))
        return path

    split.build(job="a")
    with pytest.raises(CheckError, match="no sdist of tiny"):
        split.release()
    add_sdist("a", "another commit")
    with pytest.raises(CheckError, match="was built from another commit"):
        split.release()
    first = add_sdist("a", split.commit)
    second = add_sdist("b", split.commit, b"time")
    with pytest.raises(CheckError, match="differ"):
        split.release()
    shutil.copy(first, second)
    shutil.copy(record_path(first), record_path(second))
    assert split.release().dist_files[1].record.checks[0].name == "sdist"
    assert (split.root / "releases/1.0" / first.name).read_bytes() == first.read_bytes()


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"files": {"stamp": "now"}}, "differ"),
        ({"build": None}, "has no record of its build"),
        ({"commit": "abc"}, "was built from abc, and this checkout is"),
        ({"checks": (Check("import", Status.FAILED),)}, "failed the import check"),
        ({"tests_skipped": True}, "built without the Bazel tests"),
        ({"needs_gpu": True}, "no GPU has tested"),
        ({"version": "1.1"}, "several versions"),
    ],
)
def test_the_last_job_refuses_what_one_job_got_wrong(tmp_path, second, cause):
    split = Split(tmp_path)
    split.build(job="a")
    split.build(job="b", **second)
    with pytest.raises(CheckError, match=cause):
        split.release()
    assert not (split.root / "releases/1.0").exists()


@pytest.mark.parametrize(
    ("detail", "is_refused"), [("`build` runs none", True), ("the config lists none", False)]
)
def test_a_record_without_the_field_still_shows_skipped_tests(tmp_path, detail, is_refused):
    split = Split(tmp_path)
    path = record_path(split.build(checks=(Check("tests", Status.NOT_RUN, detail),)).path)
    stored = json.loads(path.read_text())
    del stored["tests_skipped"]
    path.write_text(json.dumps(stored))
    with pytest.raises(CheckError, match="without the Bazel") if is_refused else nullcontext():
        split.release()
    assert (split.root / "releases/1.0").exists() != is_refused


def test_the_last_job_knows_the_matrix_from_the_config(tmp_path):
    split = Split(tmp_path)
    split.build(build=f"cp312-{AARCH64}")
    with pytest.raises(CheckError, match=f"has no wheel for {BUILD}"):
        split.release()


@pytest.mark.parametrize(
    ("version", "nightly"), [("2.0", False), ("1.0.post1", False), ("1.0", True)]
)
def test_the_last_job_takes_only_the_projects_version(tmp_path, version, nightly):
    split = Split(tmp_path)
    split.build(version)
    with pytest.raises(CheckError, match=f"has the version {version}, and this release is 1.0"):
        split.release(nightly=nightly)


def test_both_ends_refuse_a_dirty_tree_a_wrong_tag_and_a_taken_version(tmp_path, bucket):
    split = Split(tmp_path, publish={"to": bucket})

    def both_refuse(cause, **fields):
        with pytest.raises(PublishError, match=cause):
            split.preflight()
        split.build(**fields)
        with pytest.raises(PublishError, match=cause):
            split.release()
        projects.empty(split.built)

    (split.root / "stray").touch()
    both_refuse("stray is not committed", commit=f"{split.commit}-dirty")
    (split.root / "stray").unlink()
    cli.git(split.root, "tag", "v3")
    both_refuse("tagged v3")
    cli.git(split.root, "tag", "--delete", "v3")
    split.build()
    assert split.release().outcome.result == "published"
    split.edit()
    both_refuse("1.0 is published in .* from the commit")


def test_a_taken_version_gives_a_post_release_unless_this_commit_took_it(tmp_path):
    split = Split(tmp_path, publish={"if-version-taken": "post-release"})
    for version in ("1.0", "1.0.post1"):
        assert split.preflight() == version
        split.build(version)
        assert split.release().outcome.latest == version
        projects.empty(split.built)
        assert split.preflight() == version
        split.edit()
    assert split.preflight() == "1.0.post2"
    cli.git(split.root, "checkout", "HEAD~")
    yank.yank(open_destination("releases", split.root), "1.0.post1", "", dry_run=False)
    with pytest.raises(PublishError, match="is yanked"):
        split.preflight()


def test_a_folder_on_githubs_runner_is_no_destination(tmp_path, monkeypatch):
    split = Split(tmp_path)
    monkeypatch.setenv("RUNNER_ENVIRONMENT", "self-hosted")
    assert split.preflight() == "1.0"
    monkeypatch.setenv("RUNNER_ENVIRONMENT", "github-hosted")
    with pytest.raises(UsageError, match="would be lost with this runner"):
        split.preflight()


def test_wrong_usage_is_named(tmp_path):
    split = Split(tmp_path)
    with pytest.raises(UsageError, match="wheels is not a folder"):
        split.release()
    for typed, nightly, cause in (("one", False, "cannot be 'one'"), ("1", True, "does not go")):
        with pytest.raises(UsageError, match=cause):
            versions.choose(loading.find(split.root), as_version=typed, nightly=nightly)

"""The `releases` tasks."""

import json
import os
import shutil
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from support import cli
from support.publishing import assert_settled, everything_in, overwrite, publish, remove
from support.wheels import make_sdist, make_wheel, with_record
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import bundle, catalog, prune, repair, verify, yank
from wheelyard.release.publish.catalog import Catalog, Release, State
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Publisher
from wheelyard.release.publish.storage import ABSENT

OLD, NEW = "1.0/tiny-1.0-py3-none-any.whl", "2.0/tiny-2.0-py3-none-any.whl"


@pytest.fixture
def run(destination, tmp_path):
    def task(name, *words, status=0):
        words = f"releases.{name}", *words, f"--at={destination}"
        return cli.run(*words, cwd=tmp_path, status=status)

    return task


@pytest.fixture
def published(storage, tmp_path):
    def publish_all(*versions):
        for version in versions:
            wheel = make_wheel(tmp_path, version, fields="Requires-Python: >=3\n")
            publish(storage, with_record(wheel, commit="c0ffee"), make_sdist(tmp_path, version))

    return publish_all


def test_a_yank_moves_latest_back_until_it_is_undone(run, published, storage, tmp_path):
    published("1.0", "2.0")
    assert "would be yanked. Latest would be 1.0" in run("yank", "2.0", "--dry-run").stdout
    assert_settled(storage, "2.0")
    run("yank", "2", "--reason", "It <b>crashes</b>\n::error::")
    assert_settled(storage, "1.0")
    listed = json.loads(run("list", "--format=json").stdout)
    assert [(one["version"], one["state"], one["commit"]) for one in listed["releases"]] == [
        ("2.0", "yanked", "c0ffee"),
        ("1.0", "live", "c0ffee"),
    ]
    assert listed["latest"] == "1.0"
    assert "It <b>crashes</b>" in run("list").stdout
    assert b"<b>" not in storage.read("index.html")[0]
    with pytest.raises(PublishError, match="is yanked"):
        published("2.0")
    yank.yank(storage, "1.0", "", dry_run=False)
    assert list(storage.entries("latest/")) == ["latest/index.html"]
    run("yank", "2.0", "--undo")
    assert_settled(storage, "2.0")


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ("yank 3.0 --at=out", 1, "It has: 1.0"),
        ("yank one --at=out", 2, "not a version"),
        ("yank 1.0 --undo --reason=x --at=out", 2, "--undo"),
        ("list --at=absent", 1, "nothing is published"),
        ("repair --at=absent", 1, "nothing is published"),
        ("list", 2, "Add --at"),
        ("list --at=~no-such-user/x", 2, "no known user"),
        ("prune --keep=-1 --at=out", 2, "--keep"),
        ("prune --older-than=2w --at=out", 2, "--older-than"),
        ("promote 1.0 --at=out", 2, "--to is needed"),
        ("promote 1.0 --at=out --to=./out", 2, "are both"),
        ("upload 1.0 --at=out", 2, "--index is needed"),
    ],
)
def test_wrong_usage_names_its_cause(tmp_path, words, status, cause):
    publish(open_destination("out", tmp_path), make_wheel(tmp_path))
    assert cause in cli.run(*f"releases.{words}".split(), cwd=tmp_path, status=status).stderr
    assert not (tmp_path / "absent").exists()


@pytest.mark.parametrize("content", [None, b"garbage"])
@pytest.mark.parametrize(
    "name",
    [
        *(NEW, f"{OLD}.metadata", "1.0/SHA256SUMS", "2.0/manifest.json"),
        *("latest/manifest.json", "latest/tiny-2.0.tar.gz", "index.html", "simple/tiny/index.html"),
    ],
)
def test_verify_finds_damage_and_repair_mends_it(published, storage, name, content):
    published("1.0", "2.0")
    whole = everything_in(storage)
    overwrite(storage, name, content) if content else remove(storage, name)
    (problem,) = verify.verify(storage, None).problems
    assert problem.startswith(f"{name} ")
    repairs = repair.repair(storage)
    assert (repairs.problems, name in repairs.done[-1]) == ([], True)
    after = everything_in(storage)
    assert [after.pop(kept) for kept in after.keys() - whole.keys()] == [content] * bool(content)
    assert after == whole
    assert repair.repair(storage).done == []


def test_a_lost_wheel_is_reported_until_it_is_published_again(run, published, storage):
    published("1.0", "2.0")
    remove(storage, OLD)
    assert f"{OLD} is missing" in run("verify", status=1).stdout
    assert "are right" in run("verify", "--version=2.0").stdout
    assert f"not repaired: {OLD} is missing" in run("repair", status=1).stdout
    published("1.0")
    assert_settled(storage, "2.0")


def test_verify_reads_the_bytes_and_not_their_label(bucket, gcs_server, tmp_path):
    storage = open_destination(bucket, tmp_path)
    publish(storage, make_wheel(tmp_path))
    (objects,) = gcs_server.buckets.values()
    objects[f"team wheels/{OLD}"] = objects[f"team wheels/{OLD}"].holding(b"rotten")
    assert verify.verify(storage, None).problems[0].startswith(f"{OLD} has sha256")


def test_a_page_that_omits_a_release_is_found(published, storage):
    published("1.0")
    page = storage.read("index.html")[0]
    published("2.0")
    overwrite(storage, "index.html", page)
    assert verify.verify(storage, None).problems[0].startswith("index.html does not offer")


def test_a_lost_catalog_stops_publishing_and_is_rebuilt_from_the_manifests(published, storage):
    published("1.0", "2.0")
    files = [release.files for release in catalog.read(storage)[0].releases]
    remove(storage, ".wheelyard/catalog.json")
    overwrite(storage, f"{NEW}.metadata", b"garbage")
    with pytest.raises(PublishError, match="has lost"):
        published("3.0")
    assert "yank" in repair.repair(storage).warnings[0]
    assert [release.files for release in catalog.read(storage)[0].releases] == files
    assert catalog.read(storage)[0].latest.standalone == ("tiny",)
    assert_settled(storage, "2.0")


def test_an_older_copy_of_the_catalog_drops_no_release(published, storage):
    published("1.0")
    older = storage.read(".wheelyard/catalog.json")[0]
    published("2.0")
    overwrite(storage, ".wheelyard/catalog.json", older)
    for task in (lambda: published("1.5"), lambda: yank.yank(storage, "1.0", "", dry_run=False)):
        with pytest.raises(PublishError, match=r"has 2\.0 as latest"):
            task()
    assert repair.repair(storage).problems == []
    assert_settled(storage, "2.0")


def test_a_yank_reaches_the_pages_although_the_version_before_is_damaged(published, storage):
    published("1.0", "2.0")
    remove(storage, OLD)
    with pytest.raises(PublishError, match=f"latest/ is not: .*{OLD} is missing"):
        yank.yank(storage, "2.0", "Crashes", dry_run=False)
    assert b'data-yanked="Crashes"' in storage.read("simple/tiny/index.html")[0]
    published("1.0")
    assert_settled(storage, "1.0")


def test_prune_shows_its_plan_and_deletes_only_when_told(run, published, storage):
    published("1.0", "1.1rc1", "2.0.dev1", "2.0.dev2", "2.0.dev3")
    before = everything_in(storage)
    for words in ([], ["--yes", "--dry-run"]):
        assert run("prune", "--keep=1", *words).stdout.startswith(
            "delete 2.0.dev2\ndelete 2.0.dev1\nThat frees"
        )
    assert run("prune", "--older-than=1 day", "--yes").stdout == "Nothing is due.\n"
    assert everything_in(storage) == before
    done = json.loads(run("prune", "--keep=1", "--older-than=0", "--yes", "--format=json").stdout)
    assert done["deleted"] == done["plan"]["versions"] == ["2.0.dev2", "2.0.dev1"]
    assert storage.entries("2.0.dev1/") == {}
    assert_settled(storage, "1.0")
    with pytest.raises(PublishError, match="is pruned"):
        published("2.0.dev1")


def test_a_nightly_that_became_latest_since_the_plan_stays(published, storage):
    published("1.0.dev1", "1.0.dev2")
    plan = prune.plan(storage, prune.Retention(1, None))
    yank.yank(storage, "1.0.dev2", "", dry_run=False)
    assert (plan.versions, prune.execute(storage, plan)) == (["1.0.dev1"], [])
    assert_settled(storage, "1.0.dev1")


NOW = datetime(2030, 1, 1, tzinfo=UTC)
RELEASES = st.builds(
    Release,
    st.from_regex(r"[12]\.0(rc1)?(\.post1)?(\.dev[1-4])?", fullmatch=True),
    st.sampled_from(State),
    st.just("attempt"),
    st.just(()),
    published=st.none() | st.integers(0, 9).map(lambda days: NOW - timedelta(days, 1)),
)
LIMITS = st.none() | st.integers(0, 5)


@given(st.lists(RELEASES, unique_by=lambda one: one.version), st.booleans(), LIMITS, LIMITS)
def test_retention_takes_only_old_nightlies_and_never_the_latest(releases, policy, keep, days):
    known = Catalog(prereleases_can_be_latest=policy, releases=tuple(releases))
    nightlies = [one for one in known.live if ".dev" in one.version]
    for one in prune.Retention(keep, days).expired(known, NOW):
        assert ".dev" in one.version
        assert one not in (known.latest, *nightlies[: keep or 0])
        assert days is None or NOW - one.published > timedelta(days)


def test_an_abandoned_upload_is_fenced_and_then_deleted(published, storage, gcs_server, tmp_path):
    published("1.0")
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
    prune.execute(storage, prune.plan(storage, prune.Retention(None, None)))
    assert list(storage.entries(".wheelyard/staging/")) == [recent]
    with pytest.raises(PublishError, match="pruned as abandoned"):
        Publisher(storage).publish(slow)
    assert catalog.read(storage)[0].find(Version("2.0")) is None


@pytest.mark.parametrize("kind", ["folder", "gcs"])
def test_a_promoted_release_has_the_same_bytes(run, published, storage, request, tmp_path, kind):
    if kind == "folder":
        to = str(tmp_path / "final")
    else:
        to = f"{storage.location if storage.is_bucket else request.getfixturevalue('bucket')}-final"
    published("1.0", "2.0")
    final = open_destination(to, tmp_path)
    assert f"would write {OLD}" in run("promote", "1.0", "--to", to, "--dry-run").stdout
    assert final.entries("") == {}
    assert "Published 1.0" in run("promote", "1.0", "--to", to).stdout
    assert "Already published 1.0" in run("promote", "1.0", "--to", to).stdout
    assert_settled(final, "1.0")
    staged = {name: storage.read(name)[0] for name in storage.entries("1.0/")}
    assert staged.items() <= everything_in(final).items()
    overwrite(storage, NEW, b"tampered")
    assert f"{NEW} is missing or has changed" in run("promote", "2.0", "--to", to, status=1).stderr
    yank.yank(storage, "1.0", "", dry_run=False)
    assert "is yanked" in run("promote", "1.0", "--to", to, status=1).stderr


@pytest.mark.parametrize("number", [1, 2, 3])
def test_every_task_opens_each_released_format(tmp_path, number):
    stored = Path(__file__).with_name(f"format_{number}")
    storage = open_destination(str(shutil.copytree(stored, tmp_path / "copy")), tmp_path)
    before = catalog.read(storage)[0]
    for words in ("list", "verify", "promote 1.0 --to=final", "yank 1.0", "yank 1.0 --undo"):
        cli.run(*f"releases.{words}".split(), "--at=copy", cwd=tmp_path)
    assert catalog.read(storage)[0] == before
    assert repair.repair(storage).done == []
    assert_settled(storage, "1.0")
    assert publish(storage, make_wheel(tmp_path, "3.0")).warnings == []
    assert_settled(storage, "3.0")
    for path in (stored / "1.0").iterdir():
        assert storage.read(f"1.0/{path.name}")[0] == path.read_bytes()

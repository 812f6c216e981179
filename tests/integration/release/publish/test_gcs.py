"""Behaviour specific to Cloud Storage: caching, HTTP errors and lost replies."""

import hashlib
import urllib.request

import pytest

from support import cli
from support.gcs_server import CORRUPTED, LOST_REPLY, STALL, Fault
from support.publishing import assert_consistent, publish, read_all
from support.wheels import make_wheel
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import bundle
from wheelyard.release.publish.catalog import catalog_files
from wheelyard.release.publish.maintain import yank
from wheelyard.release.publish.publisher import Publisher, PublishStatus
from wheelyard.release.publish.storage import gcs
from wheelyard.release.publish.storage.destination import open_destination
from wheelyard.release.publish.storage.interface import ABSENT, LocalFile, Retained

pytestmark = pytest.mark.slow


@pytest.fixture
def publisher(bucket, tmp_path):
    return Publisher(open_destination(bucket, tmp_path))


@pytest.fixture
def short_timeout(bucket, monkeypatch):
    monkeypatch.setattr(gcs, "_TIMEOUT_SECONDS", 1)
    return gcs.GcsStorage(*bucket.removeprefix("gs://").split("/"), connections=4)


def is_write(request):
    return request.method != "GET"


def writes(text):
    return lambda request: is_write(request) and request.mentions(text)


def test_only_immutable_files_may_be_cached(publisher, tmp_path):
    wheel = make_wheel(tmp_path)
    publish(publisher.storage, wheel)

    def caching(name):
        with urllib.request.urlopen(publisher.storage.link(name)) as reply:
            return reply.headers["Cache-Control"]

    assert "immutable" in caching(f"1.0/{wheel.path.name}")
    for name in (f"latest/{wheel.path.name}", "latest/manifest.json", "index.html", "simple/tiny/"):
        assert caching(name) == "no-cache"


def test_every_change_has_a_precondition_and_the_manifest_is_last(publisher, gcs_server, tmp_path):
    gcs_server.requests.clear()
    for version in ("1.0", "2.0"):
        publish(publisher.storage, make_wheel(tmp_path, version))
    changes = list(filter(is_write, gcs_server.requests))
    assert all("ifGenerationMatch" in request.query for request in changes)
    (objects,) = gcs_server.buckets.values()
    in_order = sorted(objects, key=lambda name: objects[name].generation)
    assert [name for name in in_order if "/2.0/" in name][-1].endswith("manifest.json")


STEPS = {
    "upload": lambda request: request.path.startswith("/upload") and request.mentions(".whl"),
    "claim": writes("catalog.json"),
    "copy": lambda request: "rewriteToken" in request.query,
    "page": writes("latest/index.html"),
    "delete": lambda request: request.method == "DELETE",
    "list": lambda request: "pageToken" in request.query,
    "read": lambda request: request.path.startswith("/download"),
}


@pytest.mark.parametrize("answer", [LOST_REPLY, STALL, 429, 503])
@pytest.mark.parametrize("step", STEPS)
def test_a_transient_error_is_retried(short_timeout, gcs_server, tmp_path, step, answer):
    fault = Fault(STEPS[step], answer)
    gcs_server.faults.append(fault)
    assert publish(short_timeout, make_wheel(tmp_path)).result is PublishStatus.PUBLISHED
    assert fault.times == 0
    assert_consistent(short_timeout, "1.0")
    assert short_timeout.entries(".wheelyard/staging/") == {}


@pytest.mark.parametrize("answer", [LOST_REPLY, STALL, 503])
def test_a_large_upload_resumes_after_an_error(short_timeout, gcs_server, tmp_path, answer):
    content = bytes(range(256)) * (70 * 2**10)
    (tmp_path / "large").write_bytes(content)
    fault = Fault(lambda request: request.method == "PUT", answer)
    gcs_server.faults.append(fault)
    short_timeout.write(
        "large", LocalFile(tmp_path / "large", hashlib.sha256(content).hexdigest()), ABSENT
    )
    assert (fault.times, short_timeout.read("large")[0]) == (0, content)


@pytest.mark.parametrize("answer", [STALL, 429])
@pytest.mark.parametrize("step", ["upload", "copy"])
def test_a_persistent_error_fails_the_run(short_timeout, gcs_server, tmp_path, step, answer):
    gcs_server.faults.append(Fault(STEPS[step], answer, times=10**6))
    with pytest.raises(PublishError, match="cannot use the destination") as raised:
        publish(short_timeout, make_wheel(tmp_path))
    assert "Run the command again" in raised.value.advice
    gcs_server.faults.clear()
    publish(short_timeout, make_wheel(tmp_path))
    assert_consistent(short_timeout, "1.0")


@pytest.mark.parametrize("padding", [0, 9 * 2**20])
def test_a_corrupted_transfer_is_rejected(short_timeout, gcs_server, tmp_path, padding):
    content = b"intact" + bytes(padding)
    (tmp_path / "file").write_bytes(content)
    short_timeout.write("kept", content, ABSENT)
    gcs_server.faults.append(Fault(lambda _: True, CORRUPTED, times=10**6))
    for sent in (content, LocalFile(tmp_path / "file", hashlib.sha256(content).hexdigest())):
        with pytest.raises(PublishError):
            short_timeout.write("sent", sent, ABSENT)
    assert list(short_timeout.entries("")) == ["kept"]
    with pytest.raises(PublishError, match="hecksum"):
        short_timeout.read("kept")
    with pytest.raises(PublishError, match="hecksum"):
        short_timeout.compute_sha256(short_timeout.entries("")["kept"])


def test_a_wheel_is_sent_once_and_copied_on_the_server(publisher, gcs_server, tmp_path):
    wheel = make_wheel(tmp_path, files={"data": bytes(10**6)})
    publish(publisher.storage, wheel)
    final = open_destination(f"{publisher.storage.location}-final", tmp_path)
    staged = catalog_files.read(publisher.storage)[0].latest
    Publisher(final).publish(bundle.of_stored(publisher.storage, staged))
    assert gcs_server.bytes_received < 1.1 * wheel.record.size
    assert_consistent(final, "1.0")


def test_an_account_that_cannot_write_is_told_the_role(publisher, gcs_server):
    gcs_server.faults.append(Fault(is_write, 403))
    with pytest.raises(PublishError) as raised:
        publisher.check_destination({"tiny"})
    assert "roles/storage.objectUser" in raised.value.advice


@pytest.mark.parametrize(
    ("setting", "value", "cause", "fix"),
    [
        ("retention_seconds", 3600, "retention policy", "--clear-retention-period"),
        ("default_hold", "Event-Based", "Event-Based hold", "--no-default-event-based-hold"),
    ],
)
def test_a_bucket_that_retains_objects_is_refused_by_the_test_write(
    publisher, gcs_server, setting, value, cause, fix
):
    setattr(gcs_server, setting, value)
    storage = publisher.storage
    with pytest.raises(Retained, match=cause) as raised:
        publisher.check_destination({"tiny"})
    assert f"update {storage.location.rpartition('/')[0]} {fix}`" in raised.value.advice
    (left,) = storage.entries("").values()
    assert (left.name.startswith(".wheelyard/staging/"), left.size) == (True, 0)
    for content in (b"an upload", storage.if_intact(left, left.recorded_sha256)):
        with pytest.raises(Retained, match=f"{storage.location}: Object .* {cause}"):
            storage.write(left.name, content, left.generation)


@pytest.mark.parametrize(
    "name",
    [
        *("index.html", "latest/tiny-1.0-py3-none-any.whl"),
        *(".wheelyard/catalog.json", ".wheelyard/catalog.copy.json"),
    ],
)
def test_a_hold_on_one_object_stops_a_change_before_it_begins(
    publisher, gcs_server, tmp_path, name
):
    storage = publisher.storage
    publish(storage, make_wheel(tmp_path))
    (objects,) = gcs_server.buckets.values()
    objects[f"team wheels/{name}"].hold = "Temporary"
    before = read_all(storage)
    with pytest.raises(Retained, match=name) as raised:
        publish(storage, make_wheel(tmp_path, "2.0"))
    assert "--no-temporary-hold" in raised.value.advice
    with pytest.raises(Retained, match=name):
        yank.yank(storage, "1.0", "", dry_run=False)
    assert read_all(storage) == before


def test_a_hold_on_a_versions_file_is_no_obstacle(publisher, gcs_server, tmp_path):
    publish(publisher.storage, make_wheel(tmp_path))
    (objects,) = gcs_server.buckets.values()
    objects["team wheels/1.0/tiny-1.0-py3-none-any.whl"].hold = "Temporary"
    publish(publisher.storage, make_wheel(tmp_path, "2.0"))
    assert_consistent(publisher.storage, "2.0")


def test_a_dry_run_finds_a_retention_policy_on_what_is_published(publisher, gcs_server, tmp_path):
    publish(publisher.storage, make_wheel(tmp_path))
    gcs_server.retention_seconds = 3600
    with pytest.raises(Retained, match="a retention policy keeps"):
        publish(publisher.storage, make_wheel(tmp_path, "2.0"), dry_run=True)


def test_soft_delete_keeps_twice_a_releases_size(publisher, gcs_server, tmp_path):
    for version in ("1.0", "2.0"):
        gcs_server.bytes_soft_deleted = 0
        publish(publisher.storage, make_wheel(tmp_path, version, files={"data": bytes(10**6)}))
    assert round(gcs_server.bytes_soft_deleted / 10**6, 1) == 2


def test_a_missing_bucket_is_named(bucket, tmp_path):
    with pytest.raises(PublishError, match="gs://absent: the bucket does not exist"):
        Publisher(open_destination("gs://absent", tmp_path)).check_destination({"tiny"})


def test_missing_credentials_are_explained(gcs_server, tmp_path):
    make_wheel(tmp_path)
    env = {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "absent.json")}
    env["API_ENDPOINT_OVERRIDE"] = gcs_server.url  # Unlike an emulator, this needs credentials.
    done = cli.run("publish", ".", "--to=gs://some-bucket", cwd=tmp_path, env=env, status=1)
    assert "Set up Application Default Credentials" in done.stderr

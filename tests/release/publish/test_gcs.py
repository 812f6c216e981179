"""What only Cloud Storage does: caching, refusals and lost replies."""

import json
import urllib.request

import pytest

from support import cli
from support.gcs_server import LOST_REPLY, Fault
from support.wheels import make_wheel
from wheelyard.core.errors import PublishError
from wheelyard.release.publish import catalog
from wheelyard.release.publish.destination import open_destination
from wheelyard.release.publish.publisher import Publisher


@pytest.fixture
def publisher(bucket, tmp_path):
    return Publisher(open_destination(bucket, tmp_path))


def is_write(request):
    return request.method != "GET"


def writes(text):
    return lambda request: is_write(request) and request.mentions(text)


def test_only_what_never_changes_may_be_cached(publisher, tmp_path):
    wheel = make_wheel(tmp_path)
    publisher.publish([wheel])

    def caching(name):
        with urllib.request.urlopen(publisher.storage.link(name)) as reply:
            return reply.headers["Cache-Control"]

    assert "immutable" in caching(f"1.0/{wheel.path.name}")
    for name in (f"latest/{wheel.path.name}", "latest/manifest.json", "index.html", "simple/tiny/"):
        assert caching(name) == "no-cache"


def test_every_change_has_a_precondition_and_the_manifest_is_last(publisher, gcs_server, tmp_path):
    gcs_server.requests.clear()
    for version in ("1.0", "2.0"):
        publisher.publish([make_wheel(tmp_path, version)])
    changes = list(filter(is_write, gcs_server.requests))
    assert all("ifGenerationMatch" in request.query for request in changes)
    (objects,) = gcs_server.buckets.values()
    in_order = sorted(objects, key=lambda name: objects[name].generation)
    assert [name for name in in_order if "/2.0/" in name][-1].endswith("manifest.json")


@pytest.mark.parametrize("answer", [LOST_REPLY, 429, 503])
@pytest.mark.parametrize("name", ["staging/", "catalog.json", "latest/index.html"])
def test_a_passing_fault_is_ridden_out(publisher, gcs_server, tmp_path, name, answer):
    fault = Fault(writes(name), answer)
    gcs_server.faults.append(fault)
    outcome = publisher.publish([make_wheel(tmp_path)])
    assert (fault.times, outcome.result, outcome.latest) == (0, "published", "1.0")
    assert publisher.storage.entries(".wheelyard/staging/") == {}


def test_a_run_cut_off_at_any_write_is_finished_by_the_next(publisher, gcs_server, tmp_path):
    publisher.publish([make_wheel(tmp_path, "1.0")])
    wheel, storage = make_wheel(tmp_path, "2.0"), publisher.storage
    (objects,) = gcs_server.buckets.values()
    before = dict(objects)
    gcs_server.requests.clear()
    publisher.publish([wheel])

    def public():
        return {name: one.content for name, one in objects.items() if ".wheelyard/" not in name}

    whole = public()
    for allowed in range(sum(map(is_write, gcs_server.requests))):
        objects.clear()
        objects.update(before)
        gcs_server.requests.clear()

        def too_late(_, allowed=allowed):
            return sum(map(is_write, gcs_server.requests)) > allowed

        gcs_server.faults = [Fault(too_late, 403, times=1000)]
        with pytest.raises(PublishError):
            publisher.publish([wheel])
        gcs_server.faults = []
        shown = json.loads(storage.read("latest/manifest.json")[0])["version"]
        assert shown in [release.version for release in catalog.read(storage)[0].live]
        assert publisher.publish([wheel]).latest == "2.0"
        assert public() == whole


def test_an_account_that_cannot_write_is_told_the_role(publisher, gcs_server):
    gcs_server.faults.append(Fault(is_write, 403))
    with pytest.raises(PublishError) as raised:
        publisher.check_destination({"tiny"})
    assert "roles/storage.objectUser" in raised.value.advice


def test_a_missing_bucket_is_named(bucket, tmp_path):
    with pytest.raises(PublishError, match="gs://absent: the bucket does not exist"):
        Publisher(open_destination("gs://absent", tmp_path)).check_destination({"tiny"})


def test_missing_credentials_are_explained(tmp_path):
    make_wheel(tmp_path)
    env = {"GOOGLE_APPLICATION_CREDENTIALS": str(tmp_path / "absent.json")}
    done = cli.run("publish", ".", "--to=gs://some-bucket", cwd=tmp_path, env=env, status=1)
    assert "Set up Application Default Credentials" in done.stderr

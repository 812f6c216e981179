"""`publish`, promote and upload pass the gate that `release` does."""

import io
import json
import tarfile

import pytest
import tomli_w

from support import cli, projects
from support.comparing import classes
from support.projects import BUILD, REQUIREMENT
from support.publishing import publish, read_all
from support.wheels import make_wheel, with_record
from wheelyard.core import tables
from wheelyard.core.config_tables import Api
from wheelyard.core.errors import CheckError, ConfigError, WheelyardError
from wheelyard.release import pipeline
from wheelyard.release.dist import files as dist_files
from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, DebugFile, Status
from wheelyard.release.dist.record import path_for as record_path
from wheelyard.release.gate.target import Target
from wheelyard.release.publish.storage.destination import open_destination

COMMIT = "c0ffee" * 6 + "c0de"
WAYS = ["publish to a bucket", "publish to an index", "promote", "upload"]
INDEX = "http://127.0.0.1:9/"  # The gate comes first, so nothing has to listen.


def built(folder, version="1.0", *, files=None, fields="", **record):
    wheel = make_wheel(folder / "dist", version, files=files, fields=fields)
    return with_record(wheel, **{"build": BUILD, "commit": COMMIT, "toolchain": "1"} | record)


def sdist(folder, files, commit=COMMIT):
    path = folder / "dist/tiny-1.0.tar.gz"
    texts = {"PKG-INFO": "Metadata-Version: 2.2\nName: tiny\nVersion: 1.0\n"} | files
    with tarfile.open(path, "w:gz") as archive:
        for name, text in texts.items():
            member = tarfile.TarInfo(f"tiny-1.0/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    if commit:
        checks = (Check("sdist", Status.PASSED),)
        record = DistFile.unrecorded(path).with_record(commit=commit, checks=checks).record
        record_path(path).write_bytes(tables.encode_stored(record))
    return dist_files.find(path)[0]


@pytest.fixture
def refusal(request, tmp_path, bucket, monkeypatch):
    """Sends the files off the machine in one way, and returns why that was refused."""
    monkeypatch.setenv("TWINE_PASSWORD", "1")
    monkeypatch.setenv("TWINE_USERNAME", "kim")
    monkeypatch.chdir(tmp_path)
    staging = open_destination("staging", tmp_path)

    def send(*dist_files, **options):
        version = str(dist_files[0].version)
        if request.param.startswith("publish"):
            to, index = (bucket, None) if "bucket" in request.param else ("folder", INDEX)
            pipeline.publish(tmp_path / "dist", Target(to, index=index, **options), partial=False)
        publish(staging, *dist_files)
        if request.param == "promote":
            pipeline.promote(staging, version, Target(bucket, **options))
        pipeline.upload(staging, version, Target(None, index=INDEX, **options))

    def refused(*dist_files, **options):
        with pytest.raises(WheelyardError) as raised:
            send(*dist_files, **options)
        assert read_all(open_destination(bucket, tmp_path)) == {}
        assert not (tmp_path / "folder/index.html").exists()
        return str(raised.value)

    return refused


every_way = pytest.mark.parametrize("refusal", WAYS, indirect=True)


@every_way
@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"commit": f"{COMMIT}-dirty", "dirty": (".env is not committed",)}, ".env is not"),
        ({"commit": f"{COMMIT}-dirty"}, "built from files that no commit has"),
        ({"commit": None}, "in no git commit"),
    ],
)
def test_a_dirty_nightly_stays_here(tmp_path, refusal, record, cause):
    assert cause in refusal(built(tmp_path, "1.0.dev20260301233005", **record))


@every_way
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Requires-Dist: a @ https://kim:hunter2@host/a.whl", "credentials in https://***@host"),
        ("Project-URL: Source, https://hunter2@host/a", "credentials in https://***@host"),
        ("Requires-Dist: a @ file:///home/kim/a.whl", "which other machines lack"),
    ],
)
def test_private_metadata_stays_here(tmp_path, refusal, line, cause):
    assert cause in refusal(built(tmp_path, fields=f"{line}\n"), allow_dirty=True)


@every_way
@pytest.mark.parametrize(
    ("requires", "cause"),
    [
        (["wheelyard"], "PyPI's package of that name"),
        (["WheelYard>=0.1"], "PyPI's package of that name"),
        (["wheelyard @ file:///home/kim/wheelyard"], "other machines lack"),
        ([REQUIREMENT, "a @ git+file:///a"], "other machines lack"),
        (["setuptools"], "does not require its backend"),
        (["wheelyard @ git+https://kim:hunter2@host/a"], "has credentials"),
    ],
)
def test_an_sdist_that_others_cannot_build_stays_here(tmp_path, refusal, requires, cause):
    table = {"build-system": {"requires": requires, "build-backend": "wheelyard.backend"}}
    dist_files = built(tmp_path), sdist(tmp_path, {"pyproject.toml": tomli_w.dumps(table)})
    assert cause in refusal(*dist_files, allow_dirty=True)


@every_way
def test_an_api_break_stays_here(tmp_path, refusal):
    projects.configure(tmp_path, api={"on-break": "refuse"})
    old = make_wheel(tmp_path / "old", files={"m.py": classes("a")})
    publish(open_destination("releases", tmp_path), old)
    assert "name-removed:m.a" in refusal(built(tmp_path, "1.1", files={"m.py": ""}))


@every_way
def test_a_wheel_that_no_gpu_has_tested_stays_here(tmp_path, refusal):
    projects.configure(tmp_path, publish={"require-gpu": True})
    assert "no GPU has" in refusal(built(tmp_path, checks=(Check("cuda", Status.PASSED),)))


def publish_dist(folder, to="to", *more, partial=False, **options):
    target = Target(to if to.startswith("gs:") else str(folder / to), **options)
    return pipeline.publish(folder / "dist", target, partial=partial, start=folder, more=more)


def test_the_record_keeps_the_api_rule_outside_the_project(tmp_path):
    publish(open_destination("to", tmp_path), make_wheel(tmp_path, files={"m.py": classes("a")}))
    built(tmp_path, "1.1", files={"m.py": ""}, api=Api(on_break="refuse"))
    with pytest.raises(CheckError, match=r"name-removed:m\.a"):
        publish_dist(tmp_path)


def test_a_config_that_cannot_be_read_opens_no_gate(tmp_path):
    built(tmp_path)
    projects.write_files(tmp_path, {"pyproject.toml": "[tool.wheelyard"})
    with pytest.raises(ConfigError, match="not valid TOML"):
        publish_dist(tmp_path)


def test_a_dirty_release_is_marked_and_named_wherever_it_may_go(tmp_path, bucket, capsys):
    built(tmp_path, commit=f"{COMMIT}-dirty", dirty=(".env is not committed",))
    for to, options in (("to", {}), (bucket, {"allow_dirty": True})):
        publish_dist(tmp_path, to, **options)
        assert "marked dirty:\n  .env is not committed" in capsys.readouterr().err
        (file,) = json.loads(open_destination(to, tmp_path).read("1.0/manifest.json")[0])["files"]
        assert (file["commit"], file["dirty"]) == (f"{COMMIT}-dirty", [".env is not committed"])


def test_deleting_the_record_does_not_clean_a_wheel(tmp_path, bucket):
    text = "Wheel-Version: 1.0\nGenerator: wheelyard\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    make_wheel(tmp_path / "dist", files={"tiny-1.0.dist-info/WHEEL": text})
    with pytest.raises(WheelyardError, match="has no build record"):
        publish_dist(tmp_path, bucket)


@pytest.mark.parametrize(("commit", "cause"), [("b" * 40, "several commits"), (None, "no build")])
def test_a_stray_sdist_is_refused(tmp_path, commit, cause):
    built(tmp_path)
    sdist(tmp_path, {}, commit)
    with pytest.raises(CheckError, match=cause):
        publish_dist(tmp_path)


def test_another_tools_sdist_is_compared_with_the_commit(tmp_path, bucket):
    projects.write_files(tmp_path, {"a.py": "new", ".gitignore": "dist\n"})
    built(tmp_path, commit=cli.commit_all(tmp_path))
    stale = sdist(tmp_path, {"a.py": "old", "tiny.egg-info/SOURCES.txt": "a.py"}, None)
    with pytest.raises(WheelyardError, match=r"index:\n  a\.py in tiny-1\.0\.tar\.gz is not from"):
        publish_dist(tmp_path, bucket, stale.path)
    fresh = sdist(tmp_path, {"a.py": "new", "tiny.egg-info/SOURCES.txt": "a.py"}, None)
    assert len(publish_dist(tmp_path, bucket, fresh.path).dist_files) == 2


def test_wheels_in_subfolders_are_not_left_out_by_accident(tmp_path):
    make_wheel(tmp_path / "dist")
    make_wheel(tmp_path / "dist/mac", tag="py3-none-macosx_11_0_arm64")
    with pytest.raises(CheckError, match="in subfolders"):
        publish_dist(tmp_path)
    assert len(publish_dist(tmp_path, "to", tmp_path / "dist/mac").dist_files) == 2
    assert len(publish_dist(tmp_path, "other", partial=True).dist_files) == 1


def test_symbols_are_not_left_out_by_accident(tmp_path):
    built(tmp_path, debug_files=(DebugFile("a.so", "ab", "0" * 64, 1),))
    with pytest.raises(CheckError, match="no config here says where they go"):
        publish_dist(tmp_path)


def test_a_promotion_outside_the_project_still_refuses_a_break(tmp_path, bucket):
    rules, staging = Api(on_break="refuse"), open_destination("staging", tmp_path)
    old = built(tmp_path, files={"tiny.py": "def f(): ..."}, api=rules)
    publish(open_destination(bucket, tmp_path), old)
    publish(staging, built(tmp_path, "1.0.1", files={"tiny.py": ""}, api=rules))
    with pytest.raises(CheckError, match=r"tiny\.f"):
        pipeline.promote(staging, "1.0.1", Target(bucket), tmp_path)

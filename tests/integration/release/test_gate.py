from contextlib import nullcontext

import pytest

from support import cli
from support.wheels import make_sdist, make_wheel, with_record
from wheelyard.core.config import Publish
from wheelyard.core.errors import CheckError, UsageError
from wheelyard.release import gate
from wheelyard.release.record import Check, Status, find_wheels, record_path


def built(folder, build, version="1.0", **fields):
    wheel = make_wheel(folder, version, tag=f"{build}-none-any")
    return with_record(wheel, **{"build": build, "matrix": ("a", "b"), "commit": "1"} | fields)


def test_a_missing_build_needs_partial(tmp_path):
    wheels = [built(tmp_path, "a")]
    with pytest.raises(CheckError, match="for tiny b"):
        gate.require_releasable(wheels, partial=False)
    gate.require_releasable(wheels, partial=True)
    gate.require_releasable([*wheels, built(tmp_path, "b")], partial=False)


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"version": "2.0"}, "several versions"),
        ({"commit": "2"}, "several commits"),
        ({"checks": (Check("import", Status.FAILED),)}, "failed the import check"),
    ],
)
def test_partial_excuses_nothing_else(tmp_path, fields, problem):
    wheels = [built(tmp_path, "a"), built(tmp_path, "b", **fields)]
    with pytest.raises(CheckError, match=problem):
        gate.require_releasable(wheels, partial=True)


def test_a_record_vouches_only_for_its_own_bytes(tmp_path):
    wheel = built(tmp_path, "a")
    stored = record_path(wheel.path)
    stored.write_text(stored.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert find_wheels(tmp_path) == [wheel]
    with pytest.raises(CheckError, match="not the wheel that its build record describes"):
        make_wheel(tmp_path, tag="a-none-any", files={"more.py": ""})


def test_a_check_that_did_not_run_keeps_the_earlier_result(tmp_path):
    record = built(tmp_path, "a", checks=(Check("gpu", Status.PASSED),)).record
    assert record.with_checks([Check("gpu", Status.NOT_RUN)]) == record
    assert record.with_checks([Check("gpu", Status.FAILED)]).failures


def test_a_path_without_wheels_is_wrong_usage(tmp_path):
    (tmp_path / "notes.txt").touch()
    for name, problem in (("", "no wheel"), ("absent", "not exist"), ("notes.txt", "not named")):
        with pytest.raises(UsageError, match=problem):
            find_wheels(tmp_path / name)


@pytest.mark.parametrize(
    ("required", "fields", "refused"),
    [
        (False, {"needs_gpu": True}, True),
        (False, {"needs_gpu": True, "checks": (Check("gpu", Status.PASSED),)}, False),
        (True, {"checks": (Check("cuda", Status.NOT_RUN),)}, True),
        (True, {}, False),
        (("*x86_64",), {"build": "cp312-manylinux_2_17_x86_64"}, True),
        (("*x86_64",), {"build": "cp312-manylinux_2_17_aarch64"}, False),
    ],
)
def test_a_gpu_can_be_required_by_a_record_or_by_the_config(tmp_path, required, fields, refused):
    checks = {"checks": (Check("cuda", Status.PASSED),)} if "build" in fields else {}
    wheels = [with_record(make_wheel(tmp_path), **checks | fields)]
    settings = Publish(require_gpu=required)
    with pytest.raises(CheckError, match="no GPU has tried") if refused else nullcontext():
        gate.require_releasable(wheels, partial=True, settings=settings)


def cut_short(distribution):
    distribution.path.write_bytes(distribution.path.read_bytes()[:-6])


def recording(row):
    return {"tiny-1.0.dist-info/RECORD": f"{row},1\r\n"}


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda to: cut_short(make_wheel(to)), "cannot be read as a wheel"),
        (lambda to: make_wheel(to, files=recording("tiny.py,sha256=AA")), "tiny.py does not have"),
        (lambda to: make_wheel(to, files=recording("gone.py,sha256=AA")), "it lacks gone.py"),
        (lambda to: cut_short(make_sdist(to)), "tiny-1.0.tar.gz is corrupt"),
        (lambda to: make_sdist(to, inside="README"), "no PKG-INFO"),
        (lambda to: make_sdist(to, "2.0"), "several versions: 1.0, 2.0"),
        (lambda to: make_sdist(to, "2.0").path.rename(to / "tiny-1.0.tar.gz"), "is tiny 2.0"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(tmp_path, spoil, cause):
    make_wheel(tmp_path, tag="py2-none-any")
    spoil(tmp_path)
    assert cause in cli.error_of("publish", ".", "--to=out", cwd=tmp_path)
    assert not (tmp_path / "out").exists()


def test_an_sdist_alone_needs_partial_and_wheels_in_subfolders_are_named(tmp_path):
    make_sdist(tmp_path)
    wheel = make_wheel(tmp_path / "linux")
    said = cli.run("publish", ".", "--to=out", cwd=tmp_path, status=1).stderr
    assert f"in subfolders: {wheel.path.name}" in said
    assert "there is no wheel" in said
    cli.run("publish", "tiny-1.0.tar.gz", "--to=out", "--partial", cwd=tmp_path)

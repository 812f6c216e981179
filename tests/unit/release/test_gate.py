from contextlib import nullcontext

import pytest

from support import projects
from support.wheels import make_wheel, with_record
from wheelyard.core.errors import CheckError, UsageError
from wheelyard.release import pipeline
from wheelyard.release.dist import files as dist_files
from wheelyard.release.dist.record import Check, Status
from wheelyard.release.dist.record import path_for as record_path
from wheelyard.release.gate import rules as gate
from wheelyard.release.gate.target import Target


def built(folder, build, version="1.0", **fields):
    wheel = make_wheel(folder, version, tag=f"{build}-none-any")
    return with_record(wheel, **{"build": build, "matrix": ("a", "b"), "commit": "1"} | fields)


def test_a_missing_build_needs_partial(tmp_path):
    wheels = [built(tmp_path, "a")]
    with pytest.raises(CheckError, match="for tiny b"):
        gate.require_one_release(wheels, partial=False)
    gate.require_one_release(wheels, partial=True)
    gate.require_one_release([*wheels, built(tmp_path, "b")], partial=False)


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
        gate.require_one_release(wheels, partial=True)


def test_a_record_counts_only_for_its_own_bytes(tmp_path):
    wheel = built(tmp_path, "a")
    stored = record_path(wheel.path)
    stored.write_text(stored.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert dist_files.find(tmp_path, wheels_only=True) == [wheel]
    with pytest.raises(CheckError, match="not the file that its build record describes"):
        make_wheel(tmp_path, tag="a-none-any", files={"more.py": ""})


def test_a_check_that_did_not_run_keeps_the_earlier_result(tmp_path):
    record = built(tmp_path, "a", checks=(Check("gpu", Status.PASSED),)).record
    assert record.with_checks([Check("gpu", Status.NOT_RUN)]) == record
    assert record.with_checks([Check("gpu", Status.FAILED)]).failures


def test_a_path_without_wheels_is_wrong_usage(tmp_path):
    (tmp_path / "notes.txt").touch()
    for name, problem in (("", "no wheel"), ("absent", "not exist"), ("notes.txt", "not named")):
        with pytest.raises(UsageError, match=problem):
            dist_files.find(tmp_path / name, wheels_only=True)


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
    with_record(make_wheel(tmp_path / "dist"), **checks | fields)
    projects.configure(tmp_path, publish={"require-gpu": required})
    target = Target(str(tmp_path / "to"))
    with pytest.raises(CheckError, match="no GPU has tested") if refused else nullcontext():
        pipeline.publish(tmp_path / "dist", target, partial=True)

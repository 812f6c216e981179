from pathlib import Path

from wheelyard.release.dist.files import DistFile
from wheelyard.release.dist.record import Check, Record, Status
from wheelyard.release.publish.catalog.manifest import ALWAYS_LISTED
from wheelyard.tasks import report

NAME = "yardrt-0.1.0-cp312-cp312-manylinux2014_aarch64.manylinux_2_17_aarch64.whl"


def test_a_wheels_summary_fits_100_columns_and_keeps_its_name_whole(capsys):
    checks = [
        Check(name, Status.PASSED, cases_not_run=3, cached=True) for name in ALWAYS_LISTED[1:]
    ]
    checks.append(Check("tests", Status.NOT_RUN, "for a long reason " * 20))
    record = Record(wheel=NAME, sha256="", size=1, checks=tuple(checks))
    report.wheels([DistFile(Path(NAME), record)], "text")
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == NAME
    assert max(map(len, lines)) <= 100
    assert all(name in " ".join(lines) for name in (*ALWAYS_LISTED, "not run  Bazel tests: for a"))

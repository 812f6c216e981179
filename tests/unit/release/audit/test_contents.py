"""Problems with a wheel's zip, names and RECORD."""

import base64
import hashlib
import struct
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.wheels import make_wheel, record_row
from wheelyard.core.errors import CheckError
from wheelyard.release.audit.stage import audit
from wheelyard.release.dist.files import DistFile
from wheelyard.release.wheel import zip_reader

RECORD = "tiny-1.0.dist-info/RECORD"
ROW = record_row("a.py", "A = 1\n")


def check_contents(wheel, **options):
    return audit(wheel, **options).record.checks[0]


def with_row(folder, row):
    """Make a wheel whose RECORD has `row` for a.py."""
    files = {"a.py": "A = 1\n"}
    with zipfile.ZipFile(make_wheel(folder, files=files, hashed=True).path) as archive:
        record = archive.read(RECORD).decode()
    return make_wheel(folder, files=files | {RECORD: record.replace(ROW, row)})


def audit_error(path):
    with pytest.raises(CheckError) as raised:
        audit(DistFile.load(path))
    assert path.name in str(raised.value)
    return f"{raised.value} {raised.value.advice}"


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (record_row("a.py", "A = 2\n"), "a.py does not have the hash that its RECORD lists"),
        (ROW.replace(",6", ",7"), "a.py does not have the size that its RECORD lists"),
        ("", "a.py is not listed in RECORD"),
        (ROW + record_row("gone.py", ""), f"{RECORD} does not match the wheel: it lacks gone.py"),
    ],
)
def test_a_wrong_record_fails(tmp_path, row, problem):
    check = check_contents(with_row(tmp_path, row))
    assert check.status == "failed"
    assert check.detail.startswith(f"{problem}. Pack it again with `wheel pack`")


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ("a.py,,\n", "a.py has no hash"),
        (f"a.py,sha256={hashlib.sha256(b'A = 1' + bytes([10])).hexdigest()},6\n", "base64"),
        (ROW + "a.pyc,,\n", "it lacks a.pyc"),
    ],
)
def test_a_sloppy_record_is_a_warning(tmp_path, row, warning):
    check = check_contents(with_row(tmp_path, row))
    assert check.status == "passed"
    assert warning in check.warnings[0]


def test_a_record_without_hashes_is_not_run(tmp_path):
    path = make_wheel(tmp_path).path
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("a.py", "")
    check = check_contents(DistFile.load(path))
    assert (check.status, check.warnings[-1][:18]) == ("not run", "a.py is not listed")
    assert check_contents(make_wheel(tmp_path, files={RECORD: ""})).status == "failed"


@pytest.mark.parametrize(("row", "cause"), [("a.py\n", "no hash"), ("a.py,crc=AA,6\n", "'crc'")])
def test_an_unreadable_record_is_refused(tmp_path, row, cause):
    assert cause in audit_error(with_row(tmp_path, row).path)


@pytest.mark.parametrize("name", ["../a.py", "a/../../a.py", "/etc/a", "C:/a.py", "a\\..\\..\\a"])
def test_a_name_that_escapes_fails(tmp_path, name):
    check = check_contents(make_wheel(tmp_path, files={name: ""}, hashed=True))
    assert check.status == "failed"
    assert f"{name} would be written outside the wheel's folder. Name each" in check.detail


@pytest.mark.parametrize(
    ("first", "second", "problem"),
    [
        ("a/Data.py", "a/data.py", "a/data.py differs from a/Data.py only in case"),
        ("É/x", "é/x", "é/x differs from É/x only in case"),
        ("a.py", "tiny-1.0.data/purelib/a.py", "is installed at the same path as a.py"),
        ("a/b", "a/b/c/d.py", "a/b is a file, and a/b/c/d.py needs a folder"),
    ],
)
def test_names_that_collide_fail(tmp_path, first, second, problem):
    check = check_contents(make_wheel(tmp_path, files={first: "", second: ""}, hashed=True))
    assert check.status == "failed"
    assert problem in check.detail
    assert "Rename or remove one of the two" in check.detail


def test_a_second_copy_of_a_member_and_a_link_fail(tmp_path):
    wheel = make_wheel(tmp_path, files={"a.py": "b.py"}, hashed=True)
    link = zipfile.ZipInfo("a.py")
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(wheel.path, "a") as archive, pytest.warns(match="Duplicate name"):
        archive.writestr(link, "b.py")
    check = check_contents(DistFile.load(wheel.path))
    assert "a.py is in the archive twice" in check.detail
    assert "a.py is a symbolic link" in check.detail


def test_a_wheel_above_the_cap_fails(tmp_path):
    wheel = make_wheel(tmp_path, files={"weights": bytes(5000)}, hashed=True)
    assert check_contents(wheel, max_bytes=wheel.record.size).status == "passed"
    assert check_contents(wheel, max_bytes=wheel.record.size - 1).status == "failed"
    detail = check_contents(wheel, max_bytes=5000).detail
    for phrase in (wheel.path.name, "cap of 5,000", "are weights (5,000 bytes)", "raise max-size"):
        assert phrase in detail


@pytest.mark.parametrize("kept", [0, 300, -6])
def test_a_truncated_wheel_is_refused(tmp_path, kept):
    path = make_wheel(tmp_path).path
    path.write_bytes(path.read_bytes()[:kept])
    assert "it is truncated" in audit_error(path)
    assert "fetch it, again" in audit_error(path)


def test_a_damaged_member_is_named(tmp_path):
    path = make_wheel(tmp_path).path
    path.write_bytes(path.read_bytes().replace(b"VERSION", b"VERSIoN"))
    assert "tiny.py is damaged (Bad CRC" in audit_error(path)


def test_a_zip_that_expands_past_the_limit_is_refused_unread(tmp_path):
    """All entries share the one deflated stream, as in a real zip bomb."""
    path, size = make_wheel(tmp_path).path, 2**24
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(size))
        archive.filelist += [archive.getinfo("zeros")] * (zip_reader.MAX_UNPACKED_BYTES // size)
    message = audit_error(path)
    for phrase in ("zeros takes 16,777,216", "past the limit of 32 GiB", "Leave files out"):
        assert phrase in message


def test_a_header_that_hides_a_members_size_is_refused(tmp_path):
    path, size = make_wheel(tmp_path).path, 12_345_678
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(size))
    path.write_bytes(path.read_bytes().replace(struct.pack("<I", size), struct.pack("<I", 9)))
    assert "zeros is damaged" in audit_error(path)


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(zip_reader, "MAX_FILES", 3)
    assert "4 files are past the limit of 3" in audit_error(make_wheel(tmp_path).path)


def test_a_compression_other_than_deflate_is_refused(tmp_path):
    path = make_wheel(tmp_path).path
    with zipfile.ZipFile(path, "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.py", "")
    assert "a.py is neither stored nor deflated" in audit_error(path)


def test_any_damage_ends_in_a_result_or_a_clear_error(tmp_path):
    path = make_wheel(tmp_path, hashed=True).path
    original = path.read_bytes()

    @given(st.integers(0, len(original) - 1), st.binary(min_size=1, max_size=4))
    def check(at, other):
        path.write_bytes(original[:at] + other + original[at + len(other) :])
        with suppress(CheckError):
            if check_contents(DistFile.load(path)).status == "passed":
                with zipfile.ZipFile(path) as archive:
                    assert archive.read("tiny.py") == b"VERSION = '1.0'\n"

    check()


def test_a_weak_hash_is_a_warning(tmp_path):
    digest = base64.urlsafe_b64encode(hashlib.sha1(b"A = 1\n").digest()).decode()
    check = check_contents(with_row(tmp_path, f"a.py,sha1={digest},6\n"))
    assert check.status == "passed"
    assert "a.py has a hash in RECORD that is weak" in check.warnings[0]


def test_a_backslash_in_record_still_names_the_file(tmp_path):
    files = {"a/b.py": ""}
    with zipfile.ZipFile(make_wheel(tmp_path, files=files, hashed=True).path) as archive:
        record = archive.read(RECORD).replace(b"a/b.py", b"a\\b.py")
    check = check_contents(make_wheel(tmp_path, files=files | {RECORD: record}))
    assert (check.status, check.warnings) == ("passed", ())


def test_an_encrypted_member_is_refused(tmp_path):
    path = make_wheel(tmp_path).path
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("a.py", "")
        archive.getinfo("a.py").flag_bits |= 1
    assert "a.py is encrypted" in audit_error(path)


@pytest.mark.parametrize("name", ["METADATA", "WHEEL", "RECORD"])
def test_a_second_dist_info_is_refused(tmp_path, name):
    path = make_wheel(tmp_path, files={f"other-1.dist-info/{name}": ""}).path
    assert f"it has 2 .dist-info/{name}" in audit_error(path)


def test_a_long_list_of_problems_is_cut(tmp_path):
    rows = "".join(record_row(f"gone{number}.py", "") for number in range(25))
    lines = check_contents(with_row(tmp_path, ROW + rows)).detail.splitlines()
    assert (len(lines), lines[-1].strip()) == (21, "There are 5 more.")

"""Whole releases: their reach, several distributions, version numbers and the command."""

import random
import re
import zipfile

import pytest
from packaging.version import Version

from support import cli
from support.comparing import breaks, classes, compare_files, compare_folders, names
from support.projects import REPOSITORY
from support.wheels import make_wheel, with_record
from wheelyard.release.compare import c_api, contents, rules
from wheelyard.release.compare.changes import Change, Kind

X86, ARM = "manylinux_2_17_x86_64", "manylinux_2_17_aarch64"
CP311, CP312 = f"cp311-cp311-{X86}", f"cp312-cp312-{X86}"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([CP311, CP312], [CP312], ["python-removed:3.11"]),
        ([CP312, f"cp312-cp312-{ARM}"], [CP312], ["platform-removed:linux_aarch64"]),
        ([CP312], ["cp312-cp312-manylinux_2_28_x86_64"], ["glibc-raised:linux_x86_64"]),
        (["cp312-cp312-manylinux2014_x86_64"], [CP312], []),
        (["cp312-cp312-manylinux_2_28_x86_64"], [CP312], []),
        ([CP311, CP312], [f"cp310-abi3-{X86}"], []),
        ([CP312], ["py3-none-any"], []),
        ([f"py3-none-{X86}"], [f"py3-none-{ARM}"], ["platform-removed:linux_x86_64"]),
        (["py3-none-any"], [f"py3-none-{X86}"], ["platform-removed:any"]),
        ([f"cp314-cp314t-{X86}"], [f"cp310-abi3-{X86}"], ["python-removed:3.14t"]),
        (
            [CP311, CP312, f"cp311-cp311-{ARM}", f"cp312-cp312-{ARM}"],
            [CP311, CP312, f"cp312-cp312-{ARM}"],
            ["python-removed:3.11"],
        ),
        (
            ["cp312-cp312-macosx_11_0_universal2"],
            ["cp312-cp312-macosx_11_0_arm64"],
            ["platform-removed:macosx_x86_64"],
        ),
    ],
)
def test_tags_show_what_was_dropped(tmp_path, old, new, expected):
    for side, version, tags in (("old", "1.0", old), ("new", "1.1", new)):
        for tag in tags:
            make_wheel(tmp_path / side, version, tag=tag)
    assert breaks(compare_folders(tmp_path)) == expected


def test_metadata_shows_dropped_pythons_extras_scripts_and_headers(tmp_path):
    points = "[console_scripts]\r\nTiny = a:b\r\nkept = a:b\r\n[other]\r\nx = a:b\r\n"
    files = {"tiny-1.0.dist-info/entry_points.txt": points, "tiny-1.0.data/scripts/tool": ""}
    files |= {"a/include/t/kept.h": "", "a/include/t/gone.h": "", "a/include/t/_own.h": ""}
    fields = "Requires-Python: >=3.9\nProvides-Extra: my_gpu\nProvides-Extra: cpu\n"
    make_wheel(tmp_path / "old", "1.0", files=files, fields=fields)
    files = {"tiny-1.1.data/scripts/kept": "", "a/_core/include/t/kept.h": ""}
    fields = "Requires-Python: >=3.10.2\nProvides-Extra: my-gpu\n"
    make_wheel(tmp_path / "new", "1.1", files=files, fields=fields)
    assert names(compare_folders(tmp_path)) == [
        *("header-removed:a/include/t/gone.h", "python-removed:3.9", "extra-removed:cpu"),
        *("script-removed:Tiny", "script-removed:tool"),
    ]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("12.9 sm_70 sm_80", "12.9 sm_80", ["gpu-arch-removed:sm_70"]),
        ("12.9 sm_80 sm_86 sm_90", "12.9 sm_80", []),
        ("12.9 sm_75 sm_80 sm_90", "12.9 sm_75 sm_90", ["gpu-arch-removed:sm_80"]),
        ("12.9 sm_90 sm_100", "12.9 sm_90a", ["gpu-arch-removed:ptx", "gpu-arch-removed:sm_100"]),
        ("12.9 sm_90", "12.9 sm_90a", ["gpu-arch-removed:ptx"]),
        ("12.9 sm_90a sm_103a", "12.9 sm_90a sm_100f", []),
        ("12.9 sm_80", "13.0 sm_80", ["cuda-raised:13.0"]),
        ("12.9 sm_80", "12.10 sm_80", ["cuda-raised:12.10"]),
        ("12.9 sm_80", "12.8 sm_80", []),
        ("12.9 sm_80", "", ["gpu-arch-removed:sm_80"]),
    ],
)
def test_records_show_dropped_gpus_and_a_raised_cuda(tmp_path, old, new, expected):
    for side, version, text in (("old", "1.0", old), ("new", "1.1", new)):
        cuda, *archs = text.split() or [None]
        wheel = make_wheel(tmp_path / side, version)
        ptx = next((one for one in reversed(archs) if one[-1].isdigit()), "")
        with_record(wheel, compiler="gcc", cuda=cuda, gpu_archs=tuple(archs), ptx=ptx)
    result = compare_folders(tmp_path)
    assert (breaks(result), result.not_run) == (expected, ())


def test_gpus_are_not_run_without_a_record(tmp_path):
    with_record(make_wheel(tmp_path / "old"), cuda="12.9", gpu_archs=("sm_80",))
    make_wheel(tmp_path / "new", "1.1")
    result = compare_folders(tmp_path)
    assert (names(result), len(result.not_run)) == ([], 2)


def test_each_platforms_wheel_is_compared_with_its_own(tmp_path):
    for side, version, on_arm in (
        ("old", "1.0", classes("neon sve")),
        ("new", "1.1", classes("neon")),
    ):
        make_wheel(tmp_path / side, version, tag=CP312, files={"m.py": classes("avx")})
        make_wheel(tmp_path / side, version, tag=f"cp312-cp312-{ARM}", files={"m.py": on_arm})
    assert names(compare_folders(tmp_path)) == ["name-removed:m.sve"]


@pytest.mark.parametrize(
    ("requirement", "lost"), [("core", []), ("core; extra == 'a'", ["module-removed:m"])]
)
def test_a_module_may_move_to_a_required_sibling(tmp_path, requirement, lost):
    make_wheel(tmp_path / "old", files={"m.py": classes("f")})
    make_wheel(tmp_path / "old", name="plugin")
    make_wheel(tmp_path / "new", "1.1", fields=f"Requires-Dist: {requirement}\n")
    make_wheel(tmp_path / "new", "1.1", name="core", files={"m.py": classes("f")})
    others = ["distribution-removed:plugin", "distribution-added:core"]
    assert names(compare_folders(tmp_path)) == [*lost, *others]


def test_a_renamed_distribution_is_still_compared(tmp_path):
    make_wheel(tmp_path / "old", name="tiny_cu12", files={"m.py": classes("f")})
    make_wheel(tmp_path / "new", "1.1", name="tiny_cu13", files={"m.py": ""})
    found = breaks(compare_folders(tmp_path))
    assert {"name-removed:m.f", "distribution-removed:tiny-cu12"} < set(found)


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        *(("1.4", "2.0", "passed"), ("1.4", "2.0rc1", "passed"), ("0.4.2", "0.5", "passed")),
        *(("0.4", "1.0.dev1", "passed"), ("3.0", "1!0.1", "passed"), ("1.4", "1.5", "failed")),
        *(("0.4.2", "0.4.3", "failed"), ("1.4", "1.4.post1", "failed"), ("2.0", "1.0", "failed")),
    ],
)
def test_a_break_needs_a_major_version_or_below_1_a_minor_one(old, new, status):
    removed = [Change.of(Kind.NAME_REMOVED, "a.b")]
    assert rules.judge(Version(old), Version(new), removed, ()).status == status


@pytest.mark.parametrize("entry", ["name-removed:pkg.f", "name-removed", "*:pkg.*"])
def test_an_allowed_break_is_still_listed_and_a_stale_entry_is_named(tmp_path, entry):
    result = compare_files(tmp_path, classes("f"), classes("g"), allow=(entry, "name-added:pkg.g"))
    assert (result.status, result.stale) == ("passed", ("name-added:pkg.g",))
    assert [change.accepted for change in result.changes] == [True, False]


@pytest.mark.parametrize("side", ["old", "new"])
@pytest.mark.parametrize("tag", [CP312, CP311], ids=["paired", "unpaired"])
def test_a_damaged_wheel_is_named_and_fails_even_a_major_version(tmp_path, side, tag):
    versions = {"old": "1.0", "new": "2.0"}
    for one, version in versions.items():
        make_wheel(tmp_path / one, version, tag=CP312)
    path = make_wheel(tmp_path / side, versions[side], tag=tag).path
    path.write_bytes(path.read_bytes()[:-40])
    result = compare_folders(tmp_path)
    (change,) = (one for one in result.changes if one.kind == "unreadable")
    assert (result.status, change.subject) == ("failed", path.name)
    assert "truncated" in change.detail


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_each_file_is_read_to_its_end_and_checked(tmp_path, method):
    make_wheel(tmp_path / "old")
    path = make_wheel(tmp_path / "new", "1.1").path
    with zipfile.ZipFile(path, "a", method) as archive:
        archive.writestr("weights", bytes(5_000_000) + random.Random(0).randbytes(300_000))
    assert compare_folders(tmp_path).status == "passed"
    content = bytearray(path.read_bytes())
    content[-1000] ^= 1
    path.write_bytes(content)
    (change,) = compare_folders(tmp_path).changes
    assert (change.kind, "weights has the wrong" in change.detail) == ("unreadable", True)


def test_source_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MAX_SOURCE_BYTES", 100)
    (change,) = compare_files(tmp_path, "", "#" * 101).changes
    assert (change.kind, "past the limit" in change.detail) == ("unreadable", True)


@pytest.mark.parametrize(
    ("symbol", "is_private"),
    [
        *(("tiny_run", False), ("_init", True), ("_Z3run6detail", False), ("_Znwm", True)),
        *(("_ZN4tiny3RunEv", False), ("_ZNK4tiny8internal3RunEv", True), ("_ZTVN4tiny1AE", False)),
        *(("_ZNSt6vectorIiE5clearEv", True), ("_ZN9__gnu_cxx3fooEv", True)),
        ("_ZN4tiny3RunEPNS_8internal1AE", False),
    ],
)
def test_private_symbols(symbol, is_private):
    assert c_api.is_private(symbol) == is_private


def test_the_manual_has_a_row_for_each_break_and_names_each_addition():
    page = (REPOSITORY / "docs/reference/compare.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([a-z-]+)` \|.*\|.*\| (?:Major|None will do) \|$", page, re.MULTILINE)
    assert rows == [kind for kind in Kind if kind.is_break]
    assert [kind for kind in Kind if f"`{kind}`" not in page] == []


def test_the_command_needs_no_config_and_its_status_follows_the_versions(tmp_path):
    files = {"m.py": classes("f"), "include/a\n::error::\x1b[2J.h": ""}
    old = make_wheel(tmp_path / "é 1", files=files).path
    make_wheel(tmp_path / "minor", "1.1", files={"m.py": classes("g")})
    make_wheel(tmp_path / "major", "2.0", files={"m.py": classes("g")})
    assert cli.run("compare", old, "minor", cwd=tmp_path, status=1).stdout.splitlines() == [
        *("Removed:", "  name-removed:m.f", "  header-removed:include/a ::error::.h"),
        *("Added:", "  name-added:m.g"),
        "API failed: 2 breaks since 1.0, so 1.1 would have to be 2.0",
    ]
    found = cli.run_json("compare", "é 1", "major", "--allow=header-removed", cwd=tmp_path)
    assert (found["status"], found["old"], found["new"]) == ("passed", "1.0", "2.0")
    assert found["changes"][0] == {
        **{"kind": "name-removed", "subject": "m.f", "detail": ""},
        **{"distribution": "tiny", "breaks": True, "accepted": False},
    }
    make_wheel(tmp_path / "major", "2.1")
    assert "several versions" in cli.run("compare", old, "major", cwd=tmp_path, status=2).stderr

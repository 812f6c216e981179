import subprocess

import pytest

from support import cli
from support.projects import AARCH64, X86_64, load_tiny
from support.wheels import make_wheel
from wheelyard.core.errors import CheckError
from wheelyard.release.wheels import audit, binaries
from wheelyard.toolchains.store import Store

SOURCE = """#include <time.h>
int PyInit__ext(struct timespec *now) { return clock_gettime(0, now); }
"""


@pytest.fixture(scope="module")
def compile_library(tmp_path_factory):
    """Its result needs glibc 2.17."""
    project = load_tiny(tmp_path_factory.mktemp("libraries"), {"a.c": SOURCE})
    store = Store(project)
    parts = store.components.compiler(project.config.matrix[0].platform)
    store.install(parts)
    gcc, sysroot = map(store.folder, parts)

    def compile_one(*flags, name="a.so"):
        compiler = [gcc / "bin/x86_64-conda-linux-gnu-gcc", f"--sysroot={sysroot}", "-shared"]
        subprocess.run(
            [*compiler, "-fPIC", "a.c", *flags, "-o", name], cwd=project.root, check=True
        )
        return (project.root / name).read_bytes()

    return compile_one


def wheel_with(folder, library, platform=X86_64):
    return make_wheel(folder, tag=f"cp312-cp312-{platform}", files={"_ext.so": library})


def failures(wheel):
    return "; ".join(check.detail for check in audit.audit(wheel).record.failures)


@pytest.mark.parametrize("platform", [X86_64, "manylinux2014_x86_64", "manylinux_2_28_x86_64"])
def test_a_true_tag_passes(tmp_path, compile_library, platform):
    library = compile_library("-Wl,-rpath,$ORIGIN/lib")
    record = audit.audit(wheel_with(tmp_path, library, platform)).record
    assert (record.glibc, {check.status for check in record.checks}) == ("2.17", {"passed"})


@pytest.mark.parametrize(
    ("platform", "problem"),
    [
        ("manylinux2010_x86_64", "promises glibc 2.12, but it uses GLIBC_2.17"),
        (f"manylinux1_x86_64.{X86_64}", "promises glibc 2.5"),
        (AARCH64, "_ext.so is for x86_64, not aarch64"),
        ("linux_x86_64", "its tag must be manylinux"),
        ("any", "its tag must be manylinux"),
    ],
)
def test_a_false_tag_fails(tmp_path, compile_library, platform, problem):
    assert problem in failures(wheel_with(tmp_path, compile_library(), platform))


def test_a_library_from_outside_fails(tmp_path, compile_library):
    compile_library(name="libours.so")
    library = compile_library("-L.", "-Wl,--no-as-needed", "-lours")
    assert "it needs libours.so" in failures(wheel_with(tmp_path, library))
    files = {"_ext.so": library, "libours.so": compile_library()}
    beside = make_wheel(tmp_path, tag=f"cp312-cp312-{X86_64}", files=files)
    assert "it holds libours.so, but no RPATH leads there" in failures(beside)


def test_a_so_file_that_is_no_shared_library_fails(tmp_path, compile_library):
    for content in (compile_library("-c"), b"!<arch>\n"):
        assert "_ext.so is not a shared library" in failures(wheel_with(tmp_path, content))


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
def test_a_search_path_of_the_build_machine_fails(tmp_path, compile_library, tags):
    library = compile_library(f"-Wl,{tags},-rpath,$ORIGIN:/opt/build")
    assert "_ext.so searches /opt/build" in failures(wheel_with(tmp_path, library))


def test_a_wheel_without_binaries_is_not_called_passed(tmp_path):
    assert {check.status for check in audit.audit(make_wheel(tmp_path)).record.checks} == {
        "not run"
    }


def test_a_damaged_wheel_is_named(tmp_path, compile_library):
    cut = wheel_with(tmp_path, compile_library()[:100])
    with pytest.raises(CheckError, match=r"_ext\.so is a damaged ELF"):
        audit.audit(cut)
    flipped = make_wheel(tmp_path)
    flipped.path.write_bytes(flipped.path.read_bytes().replace(b"VERSION", b"VERSIoN"))
    with pytest.raises(CheckError, match="Bad CRC"):
        audit.audit(flipped)


def test_a_wheel_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(binaries, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(CheckError, match="past the limit"):
        audit.audit(make_wheel(tmp_path, files={"big": "0" * 1000}))


def test_the_tasks_need_no_config_and_publish_no_failed_wheel(tmp_path, compile_library):
    good = wheel_with(tmp_path, compile_library())
    (record,) = cli.run_json("audit", good.path, cwd=tmp_path)["wheels"]
    assert cli.checks_of(record)["manylinux"]["status"] == "passed"
    wheel_with(tmp_path, compile_library(), AARCH64)
    assert "failed: manylinux" in cli.run("audit", ".", cwd=tmp_path, status=1).stdout
    assert "Nothing was published" in cli.error_of("publish", ".", "--to=out", cwd=tmp_path)
    assert not (tmp_path / "out").exists()

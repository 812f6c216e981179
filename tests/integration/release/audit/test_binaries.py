"""Audit wheels that contain real compiled binaries."""

import shutil
import struct
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import cli
from support.audits import LIBRARY, assert_clean, assert_fails, assert_warns
from support.projects import AARCH64, X86_64
from support.wheels import make_wheel
from wheelyard.core.errors import CheckError
from wheelyard.release.audit.stage import audit

EXT = "tiny/_ext.so"
MACH_O = b"\xcf\xfa\xed\xfe" + bytes(28)


@pytest.mark.parametrize(
    "platform",
    [X86_64, "manylinux2014_x86_64", "manylinux_2_29_x86_64", f"{X86_64}.musllinux_1_2_x86_64"],
)
def test_a_correct_tag_passes(audited, compiled, platform):
    record = audited({EXT: compiled("-Wl,-rpath,$ORIGIN/lib")}, platform)
    assert_clean(record)
    assert record.glibc == "2.17"


@pytest.mark.parametrize("path", [EXT, "tiny/weights.dat", "tiny-1.0.data/scripts/tool"])
@pytest.mark.parametrize("platform", ["manylinux2010_x86_64", f"manylinux_2_12_x86_64.{X86_64}"])
def test_a_newer_glibc_symbol_is_found_by_content(audited, compiled, path, platform):
    cause = "promises glibc 2.12, but it uses GLIBC_2.17 (clock_gettime)"
    advice = f"Compile it against glibc 2.12, or tag the wheel {X86_64}"
    assert_fails(audited({path: compiled()}, platform), "manylinux", path, cause, advice)


def test_the_tag_decides_where_its_policy_allows_a_newer_glibc(audited, compiled, tmp_path):
    (tmp_path / "versions").write_text("GLIBC_2.18 { helper; };")
    flags = ["-Wl,-soname,libm.so.6", f"-Wl,--version-script={tmp_path / 'versions'}"]
    (tmp_path / "m.so").write_bytes(compiled(*flags, source=LIBRARY, arch="aarch64"))
    source = "int helper(void); int f(void) { return helper(); }"
    library = compiled(tmp_path / "m.so", source=source, arch="aarch64")
    assert_fails(audited({EXT: library}, AARCH64), "manylinux", EXT, "GLIBC_2.18 (helper)")


@pytest.mark.skipif(not shutil.which("g++"), reason="our own compilers link libstdc++ statically")
def test_a_newer_libstdcxx_symbol_fails(audited, tmp_path):
    source = "#include <string>\nstd::string twice(std::string s) { return s + s; }"
    command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "a.so"]
    subprocess.run(command, input=source.encode(), check=True)
    library = (tmp_path / "a.so").read_bytes()
    phrases = (EXT, "uses GLIBCXX_3.4.", "_ZNS", "-static-libstdc++")
    assert_fails(audited({EXT: library}), "manylinux", *phrases)
    assert_clean(audited({EXT: library}, "manylinux_2_41_x86_64"))


def test_a_symbol_that_the_policy_forbids_fails(audited, compiled):
    source = "int uncompress2(void); int f(void) { return uncompress2(); }"
    record = audited({EXT: compiled(source=source, needs=["libz.so.1"])})
    assert_fails(record, "manylinux", EXT, "uncompress2, which not every libz.so.1", "statically")


def test_newer_instructions_fail(audited, compiled):
    record = audited({EXT: compiled("-Wl,-z,x86-64-v3")})
    assert_fails(record, "cpu", EXT, "needs x86-64-v3", 'cpu = "x86-64-v3"')


@pytest.mark.parametrize(
    ("platform", "cause", "advice"),
    [
        (AARCH64, "is for x86_64, not aarch64", "Compile it for the wheel's architecture"),
        ("musllinux_1_2_aarch64", "is for x86_64, not aarch64", "correct the tag"),
        ("any", "compiled code in a wheel tagged any", "Give the wheel the tag"),
        ("linux_x86_64", "its tag must be manylinux", "Give the wheel the tag"),
        (f"{X86_64}.{AARCH64}", "for one processor", "Give the wheel the tag"),
        ("musllinux_1_2_x86_64", "needs glibc", "Give the wheel the tag"),
        ("macosx_14_0_arm64", "needs glibc", "Give the wheel the tag"),
    ],
)
def test_a_wrong_tag_fails(audited, compiled, platform, cause, advice):
    assert_fails(audited({EXT: compiled()}, platform), "manylinux", EXT, cause, advice)


def test_a_32_bit_helper_is_a_warning_only_beside_the_right_code(audited, compiled):
    helper = {"tiny/attach": compiled("-m32", "-nostdlib", source=LIBRARY)}
    assert_fails(audited(helper), "manylinux", "tiny/attach is for i686")
    assert_warns(audited(helper | {EXT: compiled()}), "tiny/attach is for i686")


def test_a_pure_wheel_may_contain_a_launcher_but_no_module_for_another_system(audited):
    assert_fails(audited({EXT: MACH_O}, "any"), "manylinux", EXT, "macOS or Windows", "the tag")
    files = {"tiny/run.exe": b"MZ" + bytes(62), "tiny/extra.dylib": MACH_O}
    assert_warns(audited(files, "any"), "tiny/extra.dylib is compiled code")


def test_a_so_file_that_is_no_shared_library_fails(audited, compiled):
    for content in (compiled("-c", "-w"), b"!<arch>\n", MACH_O):
        assert_fails(audited({EXT: content}), "manylinux", f"{EXT} is not a shared", "linkshared")
    assert_warns(audited({"tiny/libx.so": "INPUT(libx.so.1)"}), "libx.so is not a shared")


def calling(*symbols):
    calls = " + ".join(f"{symbol}()" for symbol in symbols)
    return (
        f"int {', '.join(f'{one}()' for one in symbols)}; int PyInit__ext() {{ return {calls}; }}"
    )


@pytest.mark.parametrize(
    ("path", "symbol", "cause", "advice"),
    [
        (EXT, "PyCode_NewEmpty", "PyCode_NewEmpty, which the stable ABI", "API=0x030A0000"),
        (EXT, "_PyObject_GetDictPtr", "_PyObject_GetDictPtr, which the", "for each Python"),
        (EXT, "PyType_GetName", "lacks in Python 3.10", "tag the wheel cp311-abi3"),
        ("_ext.cpython-310-x86_64-linux-gnu.so", "PyList_New", "only one version", ".abi3.so"),
    ],
)
def test_an_abi3_wheel_must_keep_to_the_stable_abi(audited, compiled, path, symbol, cause, advice):
    files = {path: compiled(source=calling("PyLong_FromLong", symbol))}
    assert_fails(audited(files, python="cp310-abi3"), "abi3", path, cause, advice)
    assert_clean(audited(files, python="cp310-cp310"))


def test_a_wheels_own_symbols_are_not_pythons(audited, compiled):
    files = {
        EXT: compiled(source=calling("PyType_GetName", "PyTiny_Help")),
        "tiny/libhelp.so": compiled(source="int PyTiny_Help(void) { return 1; }"),
    }
    record = audited(files, python="cp311-abi3")
    assert_clean(record)
    assert "abi3" in {check.name for check in record.checks}


def without_stack_header(library):
    """Remove PT_GNU_STACK, which very old linkers do not write."""
    header = struct.pack("<II", 0x6474E551, 6)
    assert library.count(header) == 1
    return library.replace(header, bytes(8))


def test_an_executable_stack_fails_in_a_library(audited, compiled):
    for library in (compiled("-Wl,-z,execstack"), without_stack_header(compiled())):
        phrases = (EXT, "executable stack", "glibc 2.41", "-Wl,-z,noexecstack")
        assert_fails(audited({EXT: library}), "manylinux", *phrases)
    program = compiled("-Wl,-z,execstack", "-pie", source="int main() {}", shared=False)
    assert_warns(audited({"tiny/tool": program}), "tiny/tool asks for an executable stack")


def test_aarch64_segments_must_fit_64k_pages(audited, compiled):
    assert_clean(audited({EXT: compiled(arch="aarch64")}, AARCH64))
    record = audited({EXT: compiled("-Wl,-z,max-page-size=4096", arch="aarch64")}, AARCH64)
    assert_fails(record, "manylinux", EXT, "4096 bytes", "64K pages", "max-page-size=65536")


def test_a_needed_library_must_be_bundled_allowed_or_declared(audited, compiled):
    # This machine has a libssl, which must not count.
    files = {EXT: compiled(needs=["libssl.so.3", "libz.so.1"])}
    cause = f"needs libssl.so.3, which is neither in the wheel nor allowed by {X86_64}"
    assert_fails(audited(files), "manylinux", EXT, cause, "Bundle it", "external-libraries")
    assert_clean(audited(files, external=("libssl.so*",)))


def test_a_bundled_library_must_be_on_the_search_path(audited, compiled):
    bundled = {"tiny.libs/libours.so": compiled(source=LIBRARY)}
    record = audited(bundled | {EXT: compiled("-Wl,-rpath,$ORIGIN", needs=["libours.so"])})
    cause = "contains tiny.libs/libours.so, but no RPATH leads there"
    assert_fails(record, "manylinux", EXT, cause, "Add $ORIGIN/../tiny.libs")
    with_runpath = compiled("-Wl,-rpath,${ORIGIN}/../tiny.libs", needs=["libours.so"])
    assert_clean(audited(bundled | {f"tiny-1.0.data/platlib/{EXT}": with_runpath}))
    plugin = {"tiny/libplugin.so": compiled(source=LIBRARY, needs=["libours.so"])}
    assert_warns(audited(bundled | plugin), "libplugin.so", "unless that library is always loaded")


def test_an_rpath_is_inherited_and_a_runpath_is_not(audited, compiled):
    def record(kind, *needs):
        extension = compiled(f"-Wl,--{kind}-new-dtags,-rpath,$ORIGIN", needs=needs)
        return audited(bundled | {EXT: extension})

    bundled = {
        "tiny/libfirst.so": compiled(source=LIBRARY, needs=["libsecond.so"]),
        "tiny/libsecond.so": compiled(source=LIBRARY),
    }
    assert_clean(record("disable", "libfirst.so"))
    assert_clean(record("enable", "libfirst.so", "libsecond.so"))
    assert_fails(record("enable", "libfirst.so"), "manylinux", "libfirst.so needs libsecond.so")


def test_nvidias_libraries_come_from_its_packages(audited, compiled):
    unreachable, requires = {EXT: compiled(needs=["libcublas.so.12"])}, ["nvidia-cublas-cu12>=12"]
    assert_fails(audited(unreachable), "manylinux", EXT, "libcublas.so.12", "on nvidia-cublas-cu12")
    assert_warns(audited(unreachable, requires=requires), EXT, "Add $ORIGIN/../nvidia/cublas/lib")
    found = compiled("-Wl,-rpath,$ORIGIN/../nvidia/cublas/lib", needs=["libcublas.so.12"])
    assert_clean(audited({EXT: found}, requires=requires))


def test_a_path_into_a_dependency_makes_a_missing_library_a_warning(audited, compiled):
    files = {EXT: compiled("-Wl,-rpath,$ORIGIN/../torch/lib", needs=["libc10.so"])}
    assert_fails(audited(files, requires=["numpy"]), "manylinux", "needs libc10.so")
    assert_warns(audited(files, requires=["torch"]), "libc10.so", "in the dependency torch")


def test_needing_the_driver_is_a_warning_and_needing_libpython_an_error(audited, compiled):
    assert_warns(audited({EXT: compiled(needs=["libcuda.so.1"])}), EXT, "NVIDIA's driver", "dlopen")
    record = audited({EXT: compiled(needs=["libpython3.12.so.1.0"])})
    assert_fails(record, "manylinux", EXT, "libpython3.12.so.1.0", "Do not link")


@pytest.mark.parametrize(
    ("name", "soname", "cause", "advice"),
    [
        ("libcuda.so.1", "libother.so", "NVIDIA's driver", "Leave it out"),
        ("libcuda-0123abcd.so.550.54", "libcuda-0123abcd.so.550.54", "driver", "Leave it out"),
        ("libstdc++.so.6", "libstdc++.so.6", "copy of libstdc++", "-static-libstdc++"),
        ("runtime.bin", "libstdc++.so.6", "copy of libstdc++", "-static-libstdc++"),
    ],
)
def test_a_bundled_driver_or_cxx_runtime_fails(audited, compiled, name, soname, cause, advice):
    files = {f"tiny.libs/{name}": compiled(f"-Wl,-soname,{soname}", source=LIBRARY)}
    assert_fails(audited(files), "manylinux", f"tiny.libs/{name}", cause, advice)


@pytest.mark.parametrize("kind", ["enable", "disable"])
@pytest.mark.parametrize("entry", ["/opt/build", "bazel-out/k8-opt/bin/_solib_k8", "$ORIGINAL"])
def test_a_search_path_of_the_build_machine_fails(audited, compiled, kind, entry):
    record = audited({EXT: compiled(f"-Wl,--{kind}-new-dtags,-rpath,$ORIGIN:{entry}")})
    assert_fails(record, "rpath", f"{EXT} searches {entry}", "Keep only paths from $ORIGIN")


def test_a_search_path_of_the_system_is_a_warning(audited, compiled):
    assert_warns(audited({EXT: compiled("-Wl,-rpath,/usr/local/lib64")}), "searches /usr/local")


def test_a_solib_path_is_a_warning_until_a_library_depends_on_it(audited, compiled):
    flag = "-Wl,-rpath,$ORIGIN/../_solib_k8/_U_S_Sours"
    assert_warns(audited({EXT: compiled(flag)}), EXT, "Bazel's _solib", "patchelf --set-rpath")
    record = audited({EXT: compiled(flag, needs=["libours.so"])})
    assert_fails(record, "manylinux", EXT, "needs libours.so")


def test_an_empty_search_path_entry_is_a_warning(audited, compiled):
    assert_warns(audited({EXT: compiled("-Wl,-rpath,$ORIGIN:")}), EXT, "working directory", "colon")


def test_files_with_the_same_problem_share_a_line(audited, compiled):
    library = compiled("-Wl,-z,execstack", source=LIBRARY)
    (failure,) = audited({f"tiny/m{number}.so": library for number in range(9)}).failures
    assert failure.detail.count("executable stack") == 1
    assert failure.detail.endswith("tiny/m3.so and 5 more.")


def test_a_wheel_without_binaries_has_its_binary_checks_not_run(audited):
    statuses = {check.name: check.status for check in audited({}, python="cp312-abi3").checks}
    not_run = dict.fromkeys(("manylinux", "rpath", "abi3"), "not run")
    assert statuses == {"contents": "passed", **not_run}


@pytest.mark.parametrize("kept", [4, 100, 5000, -100])
def test_a_truncated_binary_is_named(audited, compiled, kept):
    with pytest.raises(CheckError, match=r"tiny/_ext\.so is a damaged ELF") as raised:
        audited({EXT: compiled()[:kept]})
    assert "Build it again" in raised.value.advice


def test_a_table_outside_the_binary_is_named(audited, compiled):
    library = compiled()
    at = library.index(struct.pack("<Q", 0x6FFFFFFE)) + 8
    with pytest.raises(CheckError, match="DT_VERNEED is outside every segment"):
        audited({EXT: library[:at] + struct.pack("<Q", 2**40) + library[at + 8 :]})


def test_any_damage_to_a_binary_ends_in_a_result_or_a_clear_error(audited, compiled):
    library = compiled("-s", "-Wl,-z,noseparate-code,-z,norelro,-rpath,$ORIGIN")

    @given(st.dictionaries(st.integers(4, len(library) - 1), st.integers(0, 255), min_size=8))
    def check(changes):
        damaged = bytes(changes.get(at, byte) for at, byte in enumerate(library))
        with suppress(CheckError):
            assert audited({EXT: damaged}).checks[0].status == "passed"

    check()


def test_the_tasks_need_no_config_and_publish_refuses_only_errors(tmp_path, compiled):
    files = {EXT: compiled("-Wl,-rpath,$ORIGIN/_solib_k8")}
    warned = make_wheel(tmp_path, tag=f"cp312-cp312-{X86_64}", files=files, hashed=True)
    (record,) = cli.run_json("audit", warned.path, cwd=tmp_path)["wheels"]
    assert cli.checks_of(record)["manylinux"]["status"] == "passed"
    assert "_solib" in cli.checks_of(record)["rpath"]["warnings"][0]
    stderr = cli.run("publish", ".", "--to=first", cwd=tmp_path).stderr
    assert f"warning: {warned.path.name}: {EXT} searches Bazel's _solib" in stderr
    make_wheel(tmp_path, tag=f"cp312-cp312-{AARCH64}", files=files, hashed=True)
    done = cli.run("audit", ".", cwd=tmp_path, status=1)
    assert "failed   manylinux" in done.stdout
    assert f"{EXT} is for x86_64, not aarch64" in done.stderr
    assert "Nothing was published" in cli.error_of("publish", ".", "--to=out", cwd=tmp_path)
    assert not (tmp_path / "out").exists()


def test_the_task_takes_a_size_limit(tmp_path):
    make_wheel(tmp_path, files={"weights": bytes(5000)}, hashed=True)
    assert "cap of 5,000" in cli.error_of("audit", ".", "--max-size=5kB", cwd=tmp_path)
    assert "'big'" in cli.run("audit", ".", "--max-size=big", cwd=tmp_path, status=2).stderr


def test_several_static_cxx_runtimes_get_one_warning_even_when_stripped(compiled, audited):
    throws = "void __cxa_rethrow(void); void PyInit__ext(void) { __cxa_rethrow(); }"
    static = compiled("-l:libstdc++.a", "-s", source=throws)

    def warnings(files):
        return [one for check in audited(files).checks for one in check.warnings]

    assert warnings({EXT: static, "tiny/libc_only.so": compiled(source=LIBRARY)}) == []
    (warning,) = warnings({EXT: static, "tiny/libother.so": static})
    assert warning.startswith(f"{EXT} has a static C++ runtime, and so has tiny/libother.so")


def test_only_a_cxx_call_into_another_runtime_fails(compiled, audited):
    calls = "void _Z4corev(void); void PyInit__ext(void) { _Z4corev(); }"
    bundled, core = "libstdc++_wheelyard-0123abcd.so", "void _Z4corev(void) {}"
    flags = ("-Wl,--no-as-needed", "-Wl,-rpath,$ORIGIN")
    files = {EXT: compiled(*flags, source=calls, needs=[bundled])}
    files[f"tiny/{bundled}"] = compiled(source=LIBRARY)

    def fails(library):
        checks = audited(files | {"tiny/libcore.so": library}).checks
        return any("another C++ runtime" in one.detail and one.status == "failed" for one in checks)

    assert not fails(compiled(source=core))
    throws = "void __cxa_rethrow(void); void _Z4corev(void) { __cxa_rethrow(); }"
    assert fails(compiled("-l:libstdc++.a", source=throws))


PROGRAM = "int helper(void); int main(void) { return helper(); }"
TOOL = "tiny-1.0.data/scripts/tool"


@pytest.fixture
def program(compiled):
    def link(*flags):
        return compiled(*flags, source=PROGRAM, needs=["libhelper.so"], shared=False)

    return link


@pytest.mark.parametrize("mode", [0o100644, 0o755], ids=["0644", "no file type"])
def test_a_script_that_is_not_executable_fails(tmp_path, compiled, mode):
    files = {TOOL: compiled(source="int main(void) { return 0; }", shared=False)}
    wheel = make_wheel(tmp_path, tag=f"py3-none-{X86_64}", files=files, hashed=True, mode=mode)
    assert_fails(audit(wheel).record, "contents", TOOL, "not executable", "0755")


def test_a_program_gets_no_library_from_another_binary(audited, compiled, program):
    files = {
        "tiny/libhelper.so": compiled(source=LIBRARY),
        EXT: compiled("-Wl,-rpath,$ORIGIN", needs=["libhelper.so"]),
    }
    advised = "$ORIGIN/../lib/python3.12/site-packages/tiny"
    assert_fails(audited(files | {TOOL: program()}), "manylinux", TOOL, f"Add {advised} to")
    assert_clean(audited(files | {TOOL: program(f"-Wl,-rpath,{advised}")}))


@pytest.mark.parametrize(
    ("python", "cause"), [("python*", "does not expand `*`"), ("python3.11", "is not for")]
)
def test_a_runpath_must_name_the_wheels_python(audited, compiled, program, python, cause):
    tool = program(f"-Wl,-rpath,$ORIGIN/../lib/{python}/site-packages/tiny")
    record = audited({"tiny/libhelper.so": compiled(source=LIBRARY), TOOL: tool})
    assert any(one.name == "rpath" and cause in one.detail for one in record.failures)


def test_a_program_finds_a_library_in_the_environments_lib_and_starts(compiled, program, tmp_path):
    files = {
        "tiny-1.0.data/data/lib/libhelper.so": compiled(source=LIBRARY),
        TOOL: program("-Wl,-rpath,$ORIGIN/../lib"),
    }
    wheel = make_wheel(tmp_path, tag=f"py3-none-{X86_64}", files=files, hashed=True)
    assert_clean(audit(wheel).record)
    install = "pip", "install", "--no-index", f"--python={sys.executable}", wheel.path
    cli.run(*install, "--prefix=environment", cwd=tmp_path, program="uv")
    assert subprocess.run([tmp_path / "environment/bin/tool"]).returncode == 1


def test_no_rename_is_advised_where_a_copy_has_the_right_name(audited, compiled):
    library = compiled("-Wl,-soname,libhelper.so.1", source=LIBRARY)
    files = {f"tiny/libhelper.so{suffix}": library for suffix in ("", ".1", ".1.0")}
    record = audited(files | {EXT: compiled(needs=["libhelper.so.1"])})
    assert_fails(record, "manylinux", EXT, "Add $ORIGIN to its RUNPATH")

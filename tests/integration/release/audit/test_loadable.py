"""The audit runs nothing, so it must see what cannot load, or harms the process that loads it."""

import struct

import pytest

from support import cli
from support.audits import assert_clean, assert_fails, assert_warns
from support.projects import AARCH64, X86_64
from support.wheels import make_wheel

EXT = "tiny/_ext.so"
INIT = "int PyInit__ext(void) { return 0; }"
EXPORT = "int PyModExport__ext(void) { return 0; }"
MAIN = "int main(void) { return 0; }"


@pytest.mark.parametrize(
    ("python", "suffix", "source", "cause"),
    [
        ("cp312-cp312", ".cpython-312-x86_64-linux-gnu.so", INIT, None),
        ("cp312-cp312", ".abi3.so", INIT, None),
        ("cp312-cp312", ".cpython-311-x86_64-linux-gnu.so", INIT, "Python 3.12 does not look"),
        ("cp312-cp312", ".cpython-312-aarch64-linux-gnu.so", INIT, "does not look"),
        ("cp312-cp312", ".cpython-312-x86_64-linux-musl.so", INIT, "does not look"),
        ("cp312-cp312", ".so.1", INIT, "does not look"),
        ("cp314-cp314t", ".cpython-314-x86_64-linux-gnu.so", INIT, "Python 3.14t does not look"),
        ("py3-none", ".cpython-312-x86_64-linux-gnu.so", INIT, "Python 3.10 does not look"),
        ("cp311-abi3", ".abi3.so", EXPORT, "PyModExport works from Python 3.15"),
        ("cp311-abi3", ".abi3.so", INIT + EXPORT, None),
        ("cp311-abi3", ".abi3t.so", INIT, "Python 3.11 does not look"),
        ("cp315-abi3.abi3t", ".abi3t.so", EXPORT, None),
        ("cp315-abi3.abi3t", ".abi3.so", EXPORT, "Python 3.15t does not look"),
        ("cp312-cp312", ".so", INIT.replace("_ext", "other"), "lacks PyInit__ext"),
        ("cp312-cp312", ".so", "int PyModuleDef_Init(); int f() { PyModuleDef_Init(); }", "lacks"),
    ],
)
def test_a_tags_python_must_find_a_module_and_its_init_function(
    audited, compiled, python, suffix, source, cause
):
    record = audited({f"tiny/_ext{suffix}": compiled(source=source)}, python=python)
    if cause:
        assert_fails(record, "extensions", f"tiny/_ext{suffix}", cause)
    else:
        assert_clean(record)


def test_a_module_for_another_python_is_harmless_beside_the_right_one_or_its_source(
    audited, compiled
):
    stale = {"tiny/_ext.cpython-311-x86_64-linux-gnu.so": compiled()}
    assert_clean(audited(stale | {EXT: compiled()}))
    assert_warns(audited(stale | {"tiny/_ext.py": ""}), "Python 3.12 does not look")


def test_a_programs_loader_must_be_the_systems(audited, compiled):
    program = compiled("-Wl,--dynamic-linker=/opt/glibc/ld.so", source=MAIN, shared=False)
    assert_fails(audited({"tiny/tool": program}), "manylinux", "loader /opt/glibc/ld.so")


def test_the_scripts_have_no_folder(audited):
    record = audited({"tiny-1.0.data/scripts/more/run": "#!python\n"})
    assert_fails(record, "contents", "scripts/more/run", "uv refuses")


def test_relr_needs_its_marker(audited, compiled):
    source = INIT + "static int a; int *pointers[] = {&a, &a};"
    library = compiled("-Wl,-z,pack-relative-relocs", source=source)
    assert struct.pack("<QQ", 37, 8) in library  # DT_RELRENT.
    assert_fails(audited({EXT: library}), "manylinux", EXT, "DT_RELR")


@pytest.mark.parametrize(
    ("platform", "start_file"),
    [(X86_64, "crtfastmath.o"), (X86_64, "crtprec64.o"), (AARCH64, "crtfastmath.o")],
)
def test_a_library_must_not_set_the_floating_point_mode(audited, compiled, platform, start_file):
    arch = platform.split("_", 3)[-1]
    library = compiled(f"-l:{start_file}", "-s", arch=arch)
    assert_fails(audited({EXT: library}, platform), "manylinux", EXT, "floating-point", "-Ofast")
    program = compiled(f"-l:{start_file}", source=MAIN, shared=False, arch=arch)
    assert_clean(audited({"tiny/tool": program}, platform))


def test_a_function_may_set_the_floating_point_mode(audited, compiled):
    source = INIT + "void fast(void) { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); }"
    assert_clean(audited({EXT: compiled("-O2", source=source)}))


@pytest.mark.parametrize("platform", [X86_64, AARCH64])
def test_much_initial_exec_tls_gets_a_warning(audited, compiled, platform):
    source = INIT + "static __thread char state[1200]; char *get(void) { return state; }"
    options = {"source": source, "arch": platform.split("_", 3)[-1]}
    assert_clean(audited({EXT: compiled(**options)}, platform))
    record = audited({EXT: compiled("-ftls-model=initial-exec", **options)}, platform)
    assert_warns(record, EXT, "1,200 bytes of initial-exec TLS", "static TLS block")


def test_a_symbol_that_nothing_can_define_fails(audited, compiled):
    source = (
        "int absent(void); double sin(double); int PyInit__ext(int n) { return absent() + sin(n); }"
    )
    files = {EXT: compiled(source=source)}
    assert_fails(audited(files), "manylinux", f"{EXT} uses absent, which no library")
    assert_warns(audited(files, requires=["torch"]), "uses absent")
    assert_clean(audited(files | {"tiny/libfirst.so": compiled(source="int absent() {}")}))


def test_audit_and_publish_take_external_libraries(compiled, tmp_path):
    files = {EXT: compiled(needs=["libmpi.so.40"])}
    make_wheel(tmp_path, tag=f"cp312-cp312-{X86_64}", files=files, hashed=True)
    assert "--external-libraries" in cli.error_of("audit", ".", cwd=tmp_path)
    cli.run("audit", ".", "--external-libraries=libmpi*", cwd=tmp_path)
    cli.run("publish", ".", "--to=out", "--external-libraries", "libmpi*", cwd=tmp_path)


@pytest.mark.parametrize(
    ("line", "check", "phrase"),
    [
        ("/home/ci/venv/bin/python", assert_fails, "users do not have"),
        ("/bin/sh\r", assert_fails, "carriage return"),
        ("/usr/bin/env python3", assert_warns, "#!python"),
    ],
)
def test_a_scripts_interpreter_must_be_the_users(audited, line, check, phrase):
    record = audited({"tiny-1.0.data/scripts/run": f"#!{line}\n"})
    check(record, *(["contents"] if check is assert_fails else []), phrase)
    for fine in ("python", "/bin/sh"):
        assert audited({"tiny-1.0.data/scripts/run": f"#!{fine}\n"}).checks[0].warnings == ()


def test_a_misaligned_segment_fails(audited, compiled):
    library = bytearray(compiled())
    headers = range(64, 64 + 56 * library[56], 56)
    last = [at for at in headers if library[at : at + 4] == b"\1\0\0\0"][-1]
    struct.pack_into("<Q", library, last + 48, 2**21)
    assert_fails(audited({EXT: bytes(library)}), "manylinux", EXT, "not aligned alike")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [("libnvrtc.so", "only a CUDA toolkit"), ("/etc/pki/tls/certs/ca-bundle.crt", "certificates")],
)
def test_a_name_that_only_some_machines_have_gets_a_warning(audited, compiled, text, phrase):
    source = INIT + f'void *dlopen(const char *, int); void *f() {{ return dlopen("{text}", 2); }}'
    assert_warns(audited({EXT: compiled("-ldl", source=source)}), EXT, phrase)


def test_what_breaks_in_a_users_environment_gets_a_warning(audited, compiled):
    assert_warns(audited({EXT: compiled(needs=["libnsl.so.1"])}), "most containers lack")
    assert_warns(audited({"tests/__init__.py": ""}), "tests is installed at the top level")
    files = {"a_pb2.py": "# Protobuf Python Version: 6.31.1\nValidateProtobufRuntimeVersion()"}
    assert_warns(audited(files, requires=["protobuf>=5.26"]), '"protobuf>=6.31.1"')
    assert audited(files, requires=["protobuf>=6.31.1,<8"]).checks[0].warnings == ()


def test_a_framework_or_an_optional_import_makes_a_missing_library_a_warning(audited, compiled):
    files = {EXT: compiled(needs=["libc10.so"])}
    assert_warns(audited(files, requires=["torch"]), "only after torch is imported")
    files["tiny/pool.py"] = "try:\n    from tiny import _ext\nexcept ImportError:\n    pass\n"
    assert_warns(audited(files), "needs libc10.so")
    files["tiny/__init__.py"] = "from tiny._ext import answer\n"
    assert_fails(audited(files), "manylinux", "needs libc10.so")

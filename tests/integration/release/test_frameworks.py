"""`build-against` and `variants`, with the real packages."""

import subprocess
import zipfile

import pytest
from packaging.metadata import parse_email

from support import backend, cli, indexes, sboms
from support.projects import (
    AARCH64,
    REPOSITORY,
    X86_64,
    add_rules,
    copy_unignored,
    edit,
    python_prefix,
    update_config,
    write_tiny,
)
from support.wheels import Compilers, make_wheel
from wheelyard.release.dist.files import wheel_metadata
from wheelyard.release.elf import reader

pytestmark = pytest.mark.slow

WITH_NUMPY = """#include <Python.h>
#include <numpy/arrayobject.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ext"};
PyMODINIT_FUNC PyInit__ext(void) {
  import_array();
  PyObject *module = PyModule_Create(&definition);
  PyModule_AddObject(module, "answer", PyArray_Arange(0, 3, 1, NPY_INT));
  return module;
}
"""
WITH_JAX = """#include "xla/ffi/api/ffi.h"
namespace ffi = xla::ffi;
ffi::Error Twice(ffi::Buffer<ffi::F32> in, ffi::ResultBuffer<ffi::F32> out) {
  if (in.element_count() != 1) return ffi::Error::InvalidArgument("expected one number");
  *out->typed_data() = 2 * *in.typed_data();
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    twice, Twice, ffi::Ffi::Bind().Arg<ffi::Buffer<ffi::F32>>().Ret<ffi::Buffer<ffi::F32>>());
"""
CALLS_JAX = """
import ctypes, jax, numpy, tiny
library = ctypes.CDLL(tiny.__path__[0] + "/libop.so")
jax.ffi.register_ffi_target("twice", jax.ffi.pycapsule(library.twice))
def call(*values):
    given = numpy.array(values, "float32")
    shape = jax.ShapeDtypeStruct(given.shape, given.dtype)
    return jax.ffi.ffi_call("twice", shape)(given).tolist()
assert call(4) == [8] and tiny.answer == 42
try:
    call(1, 2)
except Exception as error:
    assert "expected one number" in str(error)
else:
    raise SystemExit(1)
"""
BINDINGS = {
    "pybind11": '#include <pybind11/pybind11.h>\nPYBIND11_MODULE(_ext, m) {m.attr("answer")=42;}',
    "nanobind": '#include <nanobind/nanobind.h>\nNB_MODULE(_ext, m) {m.attr("answer")=42;}',
}


def requirements_of(wheel):
    return parse_email(wheel_metadata(wheel))[0].get("requires_dist", [])


def test_numpy_is_locked_required_and_tested_on_both_architectures(workspace):
    check = ["python", "-c", "import tiny; assert tiny.answer.tolist() == [0, 1, 2]"]
    options = {"platforms": [X86_64, AARCH64], "build-against": {"numpy": ">=2"}, "tests": []}
    write_tiny(workspace, {"ext.c": WITH_NUMPY}, wheel_test={"command": check}, **options)
    edit(workspace / "BUILD.bazel", "python_headers", "numpy")
    cli.run("toolchains.lock", cwd=workspace)
    for record in cli.run_json("build", cwd=workspace)["wheels"]:
        (built,) = record["built_against"]
        assert record["test_packages"] == {record["build"]: [built]}
        wheel = workspace / "dist" / record["wheel"]
        assert requirements_of(wheel) == ["numpy>=2,<3"]
        assert f"numpy=={sboms.read(wheel)['components']['numpy']['version']}" == built
    update_config(workspace, **{"try": {"command": check, "versions": ["lowest"]}})
    (record,) = cli.run_json("build", "--only=*x86_64", cwd=workspace)["wheels"]
    assert record["test_packages"][f"cp312-{X86_64} with the lowest dependencies"] == [
        "numpy==2.0.0"
    ]


@pytest.mark.parametrize("binding", BINDINGS)
def test_a_binding_library_is_compiled_in_and_jax_calls_a_handler(workspace, binding):
    against, wheel_test = {binding: ""}, {}
    contents = {"tiny": "tiny", "tiny/_ext.so": "//:ext"}
    if binding == "nanobind":
        against["jaxlib"], contents["tiny/libop.so"] = "", "//:libop.so"
        wheel_test = {"command": ["python", "-c", CALLS_JAX], "requires": ["jax"]}
    files = {"ext.cc": BINDINGS[binding], "op.cc": WITH_JAX}
    options = {"build-against": against, "contents": contents, "wheel_test": wheel_test}
    write_tiny(workspace, files, **options)
    edit(workspace / "BUILD.bazel", '"ext.c"', '"ext.cc"')
    edit(workspace / "BUILD.bazel", "python_headers", binding)
    rule = (
        'cc_binary(name="libop.so", srcs=["op.cc"], linkshared=True, deps=["//wheelyard:jaxlib"])'
    )
    add_rules(workspace, rule)
    cli.run("toolchains.lock", cwd=workspace)
    cli.run("build", cwd=workspace)
    (wheel,) = workspace.glob("dist/*.whl")
    assert [one[:8] for one in requirements_of(wheel)] == ["jaxlib>="] * (binding == "nanobind")
    assert f"{binding}/LICENSE" in sboms.licenses(wheel)


@pytest.fixture
def engines(tmp_path):
    """An index with two versions of a small framework, whose library gives its minor version."""
    compilers = Compilers(tmp_path / "compilers")
    for minor in (1, 2):
        source = f"int engine_minor(void) {{ return {minor}; }}"
        library = compilers.link("libengine.so", source, "-Wl,-soname,libengine.so").read_bytes()
        files = {
            "engine/lib/libengine.so": library,
            "engine/include/engine.h": "int engine_minor();",
        }
        tag = f"py3-none-{X86_64}"
        make_wheel(
            tmp_path / "index", f"1.{minor}.0", name="engine", tag=tag, files=files, hashed=True
        )
    with indexes.serving_wheels(tmp_path / "index") as url:
        yield url


def test_variants_are_one_release_and_a_wrong_version_is_explained(workspace, tmp_path, engines):
    engine = {"version": ["==1.1.*", "==1.2.*"], "index": engines}
    engine |= {"include": ["engine/include"], "libraries": ["engine/lib/libengine.so"]}
    variants = {"slow": {"bazel-flags": ["--per_file_copt=ext.c@-DSPEED=10"]}}
    variants["fast"] = {"bazel-flags": ["--per_file_copt=ext.c@-DSPEED=20"]}
    settings = {"build-against": {"engine": engine}, "variants": variants, "sdist": True}
    settings |= {"default-variant": "fast.engine1.2", "exclude-builds": ["*+slow.engine1.2"]}
    write_tiny(
        workspace,
        {"ext_test.c": "int engine_minor(); int main() { return !engine_minor(); }"},
        **settings,
    )
    edit(
        workspace / "ext.c",
        "#define ANSWER 42",
        "#include <engine.h>\n#define ANSWER SPEED + engine_minor()",
    )
    edit(workspace / "BUILD.bazel", "deps = [", 'deps = ["//wheelyard:engine", ')
    edit(
        workspace / "BUILD.bazel", '["ext_test.c"]', '["ext_test.c"], deps = ["//wheelyard:engine"]'
    )
    cli.run("toolchains.lock", cwd=workspace)
    assert "127.0.0.1" not in (workspace / "wheelyard.lock").read_text()
    cli.commit_all(workspace)
    done = cli.run_json("release", cwd=workspace)
    versions = [record["wheel"].split("-")[1] for record in done["wheels"]]
    assert versions == ["1.0+slow.engine1.1", "1.0+fast.engine1.1", "1.0", "1.0.tar.gz"]
    assert {cli.checks_of(one)["tests"]["status"] for one in done["wheels"][:3]} == {"passed"}
    assert "(built with engine 1.1.0)" in (workspace / "releases/index.html").read_text()

    def uv(*words):
        cli.run(*words, cwd=tmp_path, program="uv", env={"VIRTUAL_ENV": str(tmp_path / "env")})

    def answer():
        command = [tmp_path / "env/bin/python", "-c", "import tiny; print(tiny.answer)"]
        return subprocess.run(command, capture_output=True, text=True)

    uv("venv", "env", f"--python={python_prefix(workspace) / 'bin/python3.12'}")
    with cli.serving(workspace / "releases") as url:
        uv("pip", "install", f"--index={url}/slow.engine1.1/simple/", f"--index={engines}", "tiny")
    assert answer().stdout == "11\n"
    uv("pip", "install", f"--index={engines}", "engine==1.2.0")
    assert (
        "tiny 1.0+slow.engine1.1 was built for engine==1.1.*, but engine 1.2.0" in answer().stderr
    )

    cli.run("build", "--only=*+slow*", "--out=some", cwd=workspace)
    error = cli.error_of("publish", "some", "--to=other", cwd=workspace)
    assert f"tiny cp312-{X86_64}+fast.engine1.1" in error


def test_the_backend_builds_a_variant_against_what_is_installed(workspace, tmp_path):
    against = {"pip": {"include": ["pip/_vendor"], "defines": ["ANSWER=7"]}}
    variants = {"a": {}, "b": {"build-against": against}}
    write_tiny(workspace, variants=variants, pythons=["3.10"])
    edit(workspace / "BUILD.bazel", "deps = [", 'deps = ["//wheelyard:pip", ')
    wheel = backend.call("build_wheel", workspace, tmp_path / "out", {"variant": "b"})
    assert wheel.name.startswith("tiny-1.0+b-")
    python = backend.install(wheel, tmp_path / "env")
    assert backend.output_of(python, "import tiny; print(tiny.answer)").strip() == "7"


def test_a_frameworks_library_is_never_bundled(workspace):
    write_tiny(workspace, {"c10.c": "int c10(void) { return 1; }"})
    edit(workspace / "ext.c", "#define ANSWER 42", "int c10(void);\n#define ANSWER c10()")
    edit(workspace / "BUILD.bazel", '["ext.c"]', '["ext.c", ":libc10.so"]')
    add_rules(workspace, 'cc_binary(name = "libc10.so", srcs = ["c10.c"], linkshared = True)')
    assert "links libc10.so. It is part of torch" in cli.error_of("build", cwd=workspace)


def test_the_torch_example_runs_its_operator_and_its_error_path(workspace, tmp_path):
    """Without CUDA and for one torch, which keeps the download small."""
    copy_unignored(REPOSITORY / "examples/torch_op", workspace)
    indexes.download(tmp_path, "torch==2.13.0", "3.11", "manylinux_2_28_x86_64")
    edit(workspace / "pyproject.toml", ">=3.12", ">=3.11")
    edit(workspace / "ops.cc", "  for (int64_t", "#pragma omp parallel for\n  for (int64_t")
    with indexes.serving_wheels(tmp_path) as url:
        torch = {"version": ["==2.13.*"], "index": url}
        settings = {"build-against": {"torch": torch}, "default-variant": ""}
        settings["bazel-flags"] = ["--copt=-fopenmp", "--linkopt=-fopenmp"]
        update_config(workspace, pythons=["3.11"], variants={"cpu": {"cuda": False}}, **settings)
        cli.run("toolchains.lock", cwd=workspace)
        (record,) = cli.run_json("release", cwd=workspace)["wheels"]
        wheel = workspace / "dist" / record["wheel"]
        assert wheel.name.startswith("yardop-0.1.0+cpu.torch2.13-py3-none-")
        assert cli.checks_of(record)["command"]["status"] == "passed"
        assert requirements_of(wheel) == ["torch==2.13.*"]
        with zipfile.ZipFile(wheel) as archive:
            (name,) = (one for one in archive.namelist() if ".so" in one)
            library = reader.read(name, tmp_path / archive.extract(name, tmp_path))
        assert "libgomp.so.1" in library.needed
        assert [
            one for one in library.imports if one.name.startswith("_ZNSt") and not one.version
        ] == []

        settings["build-against"]["torch"]["stable-abi"] = "2.10"
        update_config(workspace, **settings)
        assert "stable" in cli.error_of("build", cwd=workspace).lower()

"""The config that `init` writes for each kind of project, without running Bazel."""

import pytest

from support import cli
from support.projects import write_files
from wheelyard.ci.init import main
from wheelyard.ci.init.settings import ProjectFiles
from wheelyard.ci.init.sources import Sources
from wheelyard.core import project
from wheelyard.core.platforms import host_arch

EXTENSION = {
    "MODULE.bazel": "",
    "BUILD": 'cc_binary(name = "ext", srcs = ["ext.c"], linkshared = True)\n',
    "ext.c": "void *PyInit__ext(void);",
    "tiny/__init__.py": "from . import _ext",
}
CLASSIFIER = "Programming Language :: Python ::"
SETUP_THAT_RUNS_BAZEL = 'run(["bazel", "build", "//:ext"])\nsetup(name="tiny", {})'


def run_init(root, files):
    """Run `init`, and return the loaded project and the output."""
    write_files(root, files)
    output = "\n".join(main.run(root, "a/b@c", use_bazel=False))
    return project.find(root), output


def test_only_the_projects_python_extensions_are_detected(tmp_path):
    jni = 'cc_binary(name = "_jni.so", srcs = ["jni.c"], linkshared = True)\n'
    others = {
        ".bazelignore": "# Old\r\nold/\r\n",
        "old/BUILD": 'pybind_extension(name = "_old")',
        "nested/MODULE.bazel": "",
        "nested/sub/BUILD": 'pybind_extension(name = "_nested")',
        "java/BUILD": jni,
        "java/jni.c": "JNIEXPORT void Java_A_run(void);",
        "helpers/__init__.py": "",
        "tests/a_test.cc": "",
        "tests/test_helpers.py": "import helpers",
    }
    found, _ = run_init(tmp_path, EXTENSION | others)
    assert found.config.files == {"tiny": "tiny", "tiny/_ext.so": "//:ext"}
    assert (found.name, found.config.wheel_test.command) == ("tiny", ())


def test_a_new_project_refuses_api_breaks(tmp_path):
    assert run_init(tmp_path, EXTENSION)[0].config.api.on_break == "refuse"


def test_scripts_beside_cxx_make_no_wheel(tmp_path):
    files = {"MODULE.bazel": 'module(name = "fast")', "BUILD": "", "helpers/__init__.py": ""}
    found, output = run_init(tmp_path, files)
    assert not found.config.defines_wheel
    assert "only the Python package helpers" in output
    assert "wheelyard test" in output
    assert "[project]" not in (tmp_path / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    ("files", "name", "version"),
    [
        ({"MODULE.bazel": 'module(\r\n name = "a_b",\r\n version = "3.1")'}, "a-b", "3.1"),
        ({"MODULE.bazel": 'module(version = "0.0.0")', "VERSION": "4"}, "tiny", "4"),
        ({"VERSION": "0.0.0"}, "tiny", "0.0.0"),
        ({"setup.py": 'V = 1\nNAME = "c"\nsetup(name=NAME, version="5.2")'}, "c", "5.2"),
        ({"setup.cfg": "[metadata]\nname = d\nversion = 6.0"}, "d", "6.0"),
        ({"CMakeLists.txt": "project(tiny VERSION 7.1.2)"}, "tiny", "7.1.2"),
    ],
)
def test_the_name_and_the_version_are_the_projects_own(tmp_path, files, name, version):
    found, _ = run_init(tmp_path, EXTENSION | files)
    assert (found.name, str(found.version)) == (name, version)
    has_setup = any(one.startswith("setup.") for one in files)
    assert ("\n[project]" in "\n" + (tmp_path / "pyproject.toml").read_text()) != has_setup


@pytest.mark.parametrize(
    "files",
    [
        {"setup.cfg": "[options]\ninstall_requires =\n  numpy >= 1.2\n  six\n"},
        {"setup.cfg": "[options]\ninstall_requires = file: a.txt", "a.txt": "numpy>=1.2\nsix"},
        {"setup.py": 'setup(install_requires="numpy >= 1.2\\nsix")'},
    ],
)
def test_requirements_in_one_string_are_read_line_by_line(tmp_path, files):
    write_files(tmp_path, EXTENSION | files | {"VERSION": "1"})
    assert ProjectFiles(Sources(tmp_path, tmp_path), {}).dependencies == ["numpy>=1.2", "six"]


def test_a_subfolder_project_gets_a_tag_prefix_if_the_repositorys_tag_differs(tmp_path):
    root = tmp_path / "python"
    write_files(root, EXTENSION | {"pyproject.toml": '[project]\nname = "a"\nversion = "1.0"'})
    cli.commit_all(tmp_path)
    cli.git(tmp_path, "tag", "v9.0")
    assert run_init(root, {})[0].config.tag_prefix == "a-"


def test_a_computed_version_is_asked_for_and_not_invented(tmp_path):
    write_files(tmp_path, EXTENSION | {"setup.py": 'setup(name="a", version=compute())'})
    output = "\n".join(main.run(tmp_path, "a/b@c", use_bazel=False))
    assert "setup.py computes the version" in output
    assert "Fix the config first" in output
    assert "0.1.0" not in (tmp_path / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    ("files", "pythons"),
    [
        (
            {"pyproject.toml": '[tool.cibuildwheel]\nbuild = "cp31[14]-* cp314t-*"'},
            "3.11 3.14 3.14t",
        ),
        (
            {"setup.py": f'["{CLASSIFIER} 3.9", "{CLASSIFIER} 3.11"]'},
            "3.11",
        ),
        ({"setup.py": f'["{CLASSIFIER} 3.7"]'}, "3.10"),
        ({"setup.py": 'setup(python_requires=">=3.14")'}, "3.14 3.15"),
        (
            {
                "MODULE.bazel": 'python.toolchain(python_version = "3.11")\n'
                'python.toolchain(python_version = "3.13.2")\npip.parse(python_version = "3.13")'
            },
            "3.13 3.11",
        ),
    ],
)
def test_the_pythons_come_from_the_projects_settings(tmp_path, files, pythons):
    assert run_init(tmp_path, EXTENSION | files)[0].config.pythons == tuple(pythons.split())


def test_a_setup_script_gives_its_abi_its_requirements_and_its_packed_tests(tmp_path):
    files = {
        "setup.py": SETUP_THAT_RUNS_BAZEL.format(
            'options={"bdist_wheel": {"py_limited_api": "cp313"}}'
        ),
        "pyproject.toml": '[build-system]\nrequires = ["setuptools>=70", "cython"]',
        "requirements-test.txt": "attrs>=20  # Why\r\n-r other.txt\r\n",
        "tiny/ext_test.py": "",
    }
    config = run_init(tmp_path, EXTENSION | files)[0].config
    assert [plan.python_and_abi for plan in config.distributions[""].plans[:2]] == [
        "cp312-cp312",
        "cp313-abi3",
    ]
    assert config.requires == ("setuptools>=70", "cython")
    assert config.wheel_test.command[-2:] == ("--pyargs", "tiny.ext_test")
    assert (config.wheel_test.requires, config.wheel_test.skip_imports) == (
        ("attrs>=20", "pytest"),
        ("tiny.ext_test",),
    )


def test_a_setup_script_that_only_mentions_bazel_is_not_the_command(tmp_path):
    setup = '# bazel build //...\nsetup(name="tiny", version="1", description="Built with Bazel")'
    assert not run_init(tmp_path, EXTENSION | {"setup.py": setup})[0].config.command


def test_cibuildwheels_test_command_is_reused(tmp_path):
    table = '[tool.cibuildwheel]\ntest-command = "pytest -x {project}/checks"\n'
    table += 'test-requires = "pytest six"'
    found, _ = run_init(tmp_path, EXTENSION | {"pyproject.toml": table, "checks/a.py": ""})
    wheel_test = found.config.wheel_test
    assert (wheel_test.command, wheel_test.sources) == (("pytest", "-x", "checks"), ("checks",))
    assert wheel_test.requires == ("pytest", "six")


def test_cuda_and_its_gpus_are_detected_only_in_the_wheels_dependencies(tmp_path):
    kernel = 'cuda_library(name = "k", srcs = ["k.cu"])\ncc_test(name = "t", deps = [":k"])\n'
    bazelrc = "build --@rules_cuda//cuda:archs=compute_35:sm_35;compute_86:sm_86,compute_86"
    files = EXTENSION | {"BUILD": EXTENSION["BUILD"] + kernel, ".bazelrc": bazelrc}
    apart, output = run_init(tmp_path / "a", files)
    assert (apart.config.cuda, apart.config.tests) == (None, ())
    assert "they need CUDA, and the wheel has none: //:t" in output
    files["BUILD"] = files["BUILD"].replace("linkshared", 'deps = [":k"], linkshared')
    below, output = run_init(tmp_path / "b", files)
    assert (below.config.cuda.archs, below.config.tests) == (("sm_86",), ())
    assert "they would fail without a GPU: //:t" in output
    skipping = run_init(tmp_path / "c", files | {"k.cu": "cudaGetDeviceCount(&count);"})[0]
    assert skipping.config.tests == ("//...",)


def test_metadata_that_only_another_backend_accepts_is_overridden(tmp_path):
    table = """[project]
name = "tiny"
version = "1"
license = "MIT"
classifiers = ["License :: OSI Approved :: MIT License", "Typing :: Typed"]
dynamic = ["readme"]
"""
    found, output = run_init(tmp_path, EXTENSION | {"pyproject.toml": table})
    metadata = found.distributions[0].metadata
    assert (metadata.license, metadata.classifiers) == ("MIT", ["Typing :: Typed"])
    assert "own build fills in readme" in output


def test_each_file_goes_where_the_projects_imports_look_for_it(tmp_path):
    build = """pybind_extension(name = "fast")
py_library(name = "wrapper", srcs = ["wrapper.py"], data = [":fast"], imports = ["."])
"""
    protos = """proto_library(name = "p", srcs = ["a-b.proto"], deps = ["//shared:s"])
py_proto_library(name = "py", deps = [":p"])
"""
    files = {
        "python/BUILD": build,
        "python/wrapper.py": "import fast",
        "tiny/BUILD": protos,
        "shared/BUILD": 'proto_library(name = "s", srcs = ["s.proto"])',
    }
    found, _ = run_init(tmp_path, EXTENSION | files)
    assert found.config.files == {
        "tiny": "tiny",
        "wrapper.py": "python/wrapper.py",
        "tiny/_ext.so": "//:ext",
        "fast.so": "//python:fast.so",
        "tiny/a_b_pb2.py": "//tiny:py",
        "shared/s_pb2.py": "//tiny:py",
    }
    assert list(map(str, found.distributions[0].metadata.dependencies)) == ["protobuf"]


def test_libraries_for_tests_or_other_systems_are_not_packed(tmp_path):
    build = """pybind_extension(name = "_fake", testonly = True)
cc_binary(name = "_windows.pyd", srcs = ["windows.c"], linkshared = True)
"""
    files = {"BUILD": EXTENSION["BUILD"] + build, "windows.c": "void *PyInit__windows(void);"}
    found, _ = run_init(tmp_path, EXTENSION | files)
    assert found.config.files == {"tiny": "tiny", "tiny/_ext.so": "//:ext"}


def test_bazel_tests_are_excluded_only_where_they_cannot_run(tmp_path):
    build = """cc_test(name = "plain", tags = ["no_gpu"])
cc_test(name = "manual", tags = ["manual", "gpu"])
cc_test(name = "network", tags = ["requires-network"])
cc_test(name = "gpu", tags = ["requires-gpu"])
java_test(name = "java")
py_test(name = "pip", deps = ["@pypi//six"])
"""
    found, _ = run_init(tmp_path, {"MODULE.bazel": 'pip.parse(hub_name = "pypi")', "BUILD": build})
    native = ("//...", "-//:gpu", "-//:java", "-//:network")
    for platform in found.config.target_platforms:
        expected = native if platform.arch == host_arch() else (*native, "-//:pip")
        assert found.distributions[0].config.tests_on(platform) == expected


def test_the_wheel_target_that_packs_the_extension_is_chosen(tmp_path):
    build = EXTENSION["BUILD"] + 'py_library(name = "lib", data = [":ext"])\n'
    build += 'py_wheel(name = "bare", deps = [":lib"])\n'
    found, output = run_init(tmp_path / "a", EXTENSION | {"BUILD": build})
    assert not found.config.target
    assert "//:bare is not used" in output
    build += """py_wheel(name = "docs")
py_package(name = "package", deps = [":lib"])
py_wheel(name = "whole", deps = [":package"])
"""
    found, output = run_init(tmp_path / "b", EXTENSION | {"BUILD": build})
    assert found.config.target == "//:whole"
    assert "2 targets build a wheel" in output


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"tests/unit/test_a.py": "import tiny"}, ("python", "-m", "pytest", "tests")),
        ({"py/test/a_test.py": "import tiny"}, ("python", "-m", "pytest", "py/test")),
        ({"tiny/tests/test_a.py": "import tiny"}, ()),
        ({"pyproject.toml": '[tool.cibuildwheel]\ntest-command = "make && pytest"'}, ()),
    ],
)
def test_the_wheel_test_needs_no_shell_and_runs_outside_the_package(tmp_path, files, command):
    assert run_init(tmp_path, EXTENSION | files)[0].config.wheel_test.command == command


def test_a_project_at_the_repositorys_root_gets_no_tag_prefix(tmp_path):
    write_files(tmp_path, EXTENSION | {"pyproject.toml": '[project]\nname = "a"\nversion = "1.0"'})
    cli.commit_all(tmp_path)
    cli.git(tmp_path, "tag", "v9.0")
    assert run_init(tmp_path, {})[0].config.tag_prefix is None


@pytest.mark.parametrize(
    ("files", "abi"),
    [
        ({".bazelrc": "build --copt=-DPy_LIMITED_API=0x030c0000"}, "abi3"),
        ({".bazelrc": "build:stable --copt=-DPy_LIMITED_API=0x030c0000"}, "cpython"),
        ({".bazelrc": "# build --copt=-DPy_LIMITED_API=0x030c0000"}, "cpython"),
        ({"ext.c": "", "tiny/__init__.py": 'ctypes.CDLL("libext.so")'}, "none"),
        ({"BUILD": "", "setup.py": 'setup(name="tiny")'}, "pure"),
    ],
)
def test_the_abi_follows_from_the_libraries_and_the_flags_in_use(tmp_path, files, abi):
    assert run_init(tmp_path, EXTENSION | files)[0].config.abi == abi


def test_a_frameworks_headers_become_build_against(tmp_path):
    source = "#include <torch/library.h>\n#include <numpy/arrayobject.h>\nvoid *PyInit__ext(void);"
    files = {"ext.c": source, "VERSION": "1", "a.h": "#include <pybind11/pybind11.h>"}
    found, output = run_init(tmp_path, EXTENSION | files)
    assert sorted(found.config.build_against) == ["numpy", "torch"]
    assert {one.glibc for one in found.config.target_platforms} == {"2.28"}
    assert "//wheelyard:torch, //wheelyard:numpy" in output

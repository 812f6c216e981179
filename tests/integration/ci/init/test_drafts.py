"""What `init` writes for each shape of project."""

import pytest

from support import cli
from support.projects import AARCH64, X86_64, write_files, write_tiny
from wheelyard.ci.init import main
from wheelyard.core import project

EXTENSION = {
    "MODULE.bazel": "",
    "BUILD": 'cc_binary(name = "ext", srcs = ["ext.c"], linkshared = True)\n',
    "ext.c": "void *PyInit__ext(void);",
    "tiny/__init__.py": "from . import _ext",
}
CLASSIFIER = "Programming Language :: Python ::"
BY_SETUP = 'run(["bazel", "build", "//:ext"])\nsetup(name="tiny", {})'


def drafted(root, files):
    """The project, and what `init` said."""
    write_files(root, files)
    said = "\n".join(main.run(root, "a/b@c", asks_bazel=False))
    return project.find(root), said


def test_only_a_python_extension_is_taken_for_one(tmp_path):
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
    found, _ = drafted(tmp_path, EXTENSION | others)
    assert found.config.files == {"tiny": "tiny", "tiny/_ext.so": "//:ext"}
    assert (found.name, found.config.wheel_test.command) == ("tiny", ())


def test_scripts_beside_cxx_make_no_wheel(tmp_path):
    files = {"MODULE.bazel": 'module(name = "fast")', "BUILD": "", "helpers/__init__.py": ""}
    found, said = drafted(tmp_path, files)
    assert not found.config.defines_wheel
    assert "only the Python package helpers" in said
    assert "wheelyard test" in said
    assert "[project]" not in (tmp_path / "pyproject.toml").read_text()


@pytest.mark.parametrize(
    ("files", "name", "version"),
    [
        ({"MODULE.bazel": 'module(\r\n name = "a_b",\r\n version = "3.1")'}, "a-b", "3.1"),
        ({"MODULE.bazel": 'module(version = "0.0.0")', "VERSION": "4"}, "tiny", "4"),
        ({"setup.py": 'V = 1\nNAME = "c"\nsetup(name=NAME, version="5.2")'}, "c", "5.2"),
        ({"setup.cfg": "[metadata]\nname = d\nversion = 6.0"}, "d", "6.0"),
        ({"CMakeLists.txt": "project(tiny VERSION 7.1.2)"}, "tiny", "7.1.2"),
    ],
)
def test_the_name_and_the_version_are_the_projects_own(tmp_path, files, name, version):
    found, _ = drafted(tmp_path, EXTENSION | files)
    assert (found.name, str(found.version)) == (name, version)
    has_setup = any(one.startswith("setup.") for one in files)
    assert ("\n[project]" in "\n" + (tmp_path / "pyproject.toml").read_text()) != has_setup


def test_the_tags_of_the_repository_around_a_project_are_not_taken_for_its_own(tmp_path):
    root = tmp_path / "python"
    write_files(root, EXTENSION | {"pyproject.toml": '[project]\nname = "a"\nversion = "1.0"'})
    cli.commit_all(tmp_path)
    cli.git(tmp_path, "tag", "v9.0")
    assert drafted(root, {})[0].config.tag_prefix == "a-"


def test_a_computed_version_is_asked_for_and_not_invented(tmp_path):
    write_files(tmp_path, EXTENSION | {"setup.py": 'setup(name="a", version=compute())'})
    said = "\n".join(main.run(tmp_path, "a/b@c", asks_bazel=False))
    assert "setup.py computes the version" in said
    assert "The config needs your hand" in said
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
def test_the_pythons_are_those_that_the_project_states(tmp_path, files, pythons):
    assert drafted(tmp_path, EXTENSION | files)[0].config.pythons == tuple(pythons.split())


def test_a_setup_script_gives_its_abi_its_requirements_and_its_packed_tests(tmp_path):
    files = {
        "setup.py": BY_SETUP.format('options={"bdist_wheel": {"py_limited_api": "cp313"}}'),
        "pyproject.toml": '[build-system]\nrequires = ["setuptools>=70", "cython"]',
        "requirements-test.txt": "attrs>=20  # Why\r\n-r other.txt\r\n",
        "tiny/ext_test.py": "",
    }
    config = drafted(tmp_path, EXTENSION | files)[0].config
    assert [plan.python_and_abi for plan in config.plans[:2]] == ["cp312-cp312", "cp313-abi3"]
    assert config.requires == ("setuptools>=70", "cython")
    assert config.wheel_test.command[-2:] == ("--pyargs", "tiny.ext_test")
    assert (config.wheel_test.requires, config.wheel_test.skip_imports) == (
        ("attrs>=20", "pytest"),
        ("tiny.ext_test",),
    )


def test_a_setup_script_that_only_speaks_of_bazel_is_not_the_command(tmp_path):
    setup = '# bazel build //...\nsetup(name="tiny", version="1", description="Built with Bazel")'
    assert not drafted(tmp_path, EXTENSION | {"setup.py": setup})[0].config.command


def test_cibuildwheels_test_command_is_taken_over(tmp_path):
    table = '[tool.cibuildwheel]\ntest-command = "pytest -x {project}/checks"\n'
    table += 'test-requires = "pytest six"'
    wheel_test = drafted(tmp_path, EXTENSION | {"pyproject.toml": table, "checks/a.py": ""})[
        0
    ].config.wheel_test
    assert (wheel_test.command, wheel_test.sources) == (("pytest", "-x", "checks"), ("checks",))
    assert wheel_test.requires == ("pytest", "six")


def test_cuda_and_its_gpus_are_noticed_only_below_the_wheel(tmp_path):
    kernel = 'cuda_library(name = "k", srcs = ["k.cu"])\ncc_test(name = "t", deps = [":k"])\n'
    bazelrc = "build --@rules_cuda//cuda:archs=compute_35:sm_35;compute_86:sm_86,compute_86"
    files = EXTENSION | {"BUILD": EXTENSION["BUILD"] + kernel, ".bazelrc": bazelrc}
    apart, said = drafted(tmp_path / "a", files)
    assert (apart.config.cuda, apart.config.tests) == (None, ())
    assert "they need CUDA, and the wheel has none: //:t" in said
    files["BUILD"] = files["BUILD"].replace("linkshared", 'deps = [":k"], linkshared')
    below, said = drafted(tmp_path / "b", files)
    assert (below.config.cuda.archs, below.config.tests) == (("sm_86",), ())
    assert "they would fail without a GPU: //:t" in said
    skipping = drafted(tmp_path / "c", files | {"k.cu": "cudaGetDeviceCount(&count);"})[0]
    assert skipping.config.tests == ("//...",)


def test_metadata_that_only_another_backend_accepts_is_overlaid(tmp_path):
    table = """[project]
name = "tiny"
version = "1"
license = "MIT"
classifiers = ["License :: OSI Approved :: MIT License", "Typing :: Typed"]
dynamic = ["readme"]
"""
    found, said = drafted(tmp_path, EXTENSION | {"pyproject.toml": table})
    assert (
        found.distributions[0].metadata.license,
        found.distributions[0].metadata.classifiers,
    ) == ("MIT", ["Typing :: Typed"])
    assert "own build fills in readme" in said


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
    found, _ = drafted(tmp_path, EXTENSION | files)
    assert found.config.files == {
        "tiny": "tiny",
        "wrapper.py": "python/wrapper.py",
        "tiny/_ext.so": "//:ext",
        "fast.so": "//python:fast.so",
        "tiny/a_b_pb2.py": "//tiny:py",
        "shared/s_pb2.py": "//tiny:py",
    }
    assert list(map(str, found.distributions[0].metadata.dependencies)) == ["protobuf"]


def test_bazel_shows_what_macros_make_and_which_tests_cannot_run(workspace):
    macro = """def module(name):
    native.cc_library(name = name + "_code", srcs = [name + ".c"],
                      deps = ["//wheelyard:python_headers"])
    native.cc_binary(name = "é" + name, linkshared = True, deps = [name + "_code"])
"""
    build = """load(":m.bzl", "module")
module("ext")
cc_test(name = "good", srcs = ["ext_test.c"])
cc_test(name = "lost", deps = ["@gone//:gone"])
cc_binary(name = "program", srcs = ["ext_test.c"])
sh_test(name = "script", srcs = ["t.sh"], data = [":program"])
"""
    gone = 'local_repository(name = "gone", path = "gone")'
    files = {"m.bzl": macro, "BUILD.bazel": build, "WORKSPACE": gone, "bad/BUILD": "unknown()"}
    (write_tiny(workspace, files) / "pyproject.toml").unlink()
    said = cli.run("init", cwd=workspace).stdout
    config = project.find(workspace).config
    assert config.files == {"tiny": "tiny", "tiny/_ext.so": "//:éext"}
    assert {str(one): config.tests_on(one) for one in config.target_platforms} == {
        X86_64: ("//:all", "-//:lost"),
        AARCH64: ("//:all", "-//:lost", "-//:script"),
    }
    assert "Bazel cannot load @gone//:gone: //:lost" in said
    assert "Bazel cannot load //bad." in said


def test_where_bazel_cannot_be_asked_the_files_are_read(workspace):
    (write_tiny(workspace, {"MODULE.bazel": "broken("}) / "pyproject.toml").unlink()
    write_files(workspace, {".bazelrc": "common --registry=file:///nowhere"})
    done = cli.run("init", cwd=workspace)
    assert "Bazel cannot be asked: ERROR" in done.stderr
    assert "macros may hide targets" in done.stdout
    assert project.find(workspace).config.files == {"tiny": "tiny", "tiny/_ext.so": "//:ext"}

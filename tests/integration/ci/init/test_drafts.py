"""The config that `init` writes for each kind of project, without running Bazel."""

import tomllib

import pytest
import yaml
from packaging.metadata import parse_email

from support import cli
from support.projects import write_files
from wheelyard.ci.init import main
from wheelyard.ci.init.settings import ProjectFiles
from wheelyard.ci.init.sources import Sources
from wheelyard.core import project
from wheelyard.core.platforms import host_arch
from wheelyard.release.build import contents
from wheelyard.release.wheel import pack

EXTENSION = {
    "MODULE.bazel": "",
    "BUILD": 'cc_binary(name = "ext", srcs = ["ext.c"], linkshared = True)\n',
    "ext.c": "void *PyInit__ext(void);",
    "tiny/__init__.py": "from . import _ext",
}
SETUP = "from setuptools import Extension, setup\n"
PROJECT = '[project]\nname = "a"\nversion = "1"\n'
EVERY_PYTHON = "3.10 3.11 3.12 3.13 3.14"
CLASSIFIER = "Programming Language :: Python ::"
SETUP_THAT_RUNS_BAZEL = 'run(["bazel", "build", "//:ext"])\nsetup(name="tiny", {})'


def run_init(root, files):
    """Run `init`, and return the loaded project and the output."""
    write_files(root, files)
    output = "\n".join(main.run(root, "a/b@c", use_bazel=False))
    return project.find(root), output


def questions_of(root, files):
    """They are printed, and keep the config from building a wheel."""
    write_files(root, files)
    output = "\n".join(main.run(root, "a/b@c", use_bazel=False))
    asked = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["wheelyard"]["unanswered"]
    assert all(question in output for question in asked)
    assert cli.attempt("build", cwd=root).returncode == 2
    return "\n".join(asked)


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
        ({"setup.py": SETUP + 'V = 1\nNAME = "c"\nsetup(name=NAME, version="5.2")'}, "c", "5.2"),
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


@pytest.mark.parametrize(
    ("files", "question"),
    [
        ({"setup.py": SETUP + 'setup(name="a", version=str(2.5))'}, "2.5 from the build backend"),
        ({"setup.py": "compute()"}, "own build failed (NameError: name 'compute'"),
        (
            {"MODULE.bazel": 'module(version = "1.0")', "src/_version.py": '__version__ = "0.1.1"'},
            "0.1.1 in src/_version.py, 1.0 in MODULE.bazel",
        ),
        ({"BUILD": 'my_macro(name = "ext")'}, "ext.c defines the extension _ext"),
        ({"__init__.py": "", "ops/__init__.py": ""}, "itself a Python package"),
        ({"tiny/a.py": "from . import a_pb2", "a.proto": ""}, "imports a_pb2"),
        ({"pip/BUILD": 'py_wheel(name = "w", version = "0.0.dev0")'}, "for development"),
        (
            {"pip/BUILD": 'py_wheel(name = "w", version = "2")', "pyproject.toml": PROJECT},
            "//pip:w has the version 2, and the project 1",
        ),
        ({"pyproject.toml": '[tool.cibuildwheel]\ntest-command = "a && b"'}, "needs a shell"),
    ],
)
def test_a_doubt_becomes_a_question(tmp_path, files, question):
    assert question in questions_of(tmp_path, EXTENSION | files)
    assert '"pure"' not in (tmp_path / "pyproject.toml").read_text()


def test_the_projects_own_backend_supplies_the_metadata_and_the_files(tmp_path):
    arguments = {
        "name": "Fast-Lib",
        "version": "1.2",
        "description": "Quick",
        "long_description": "Read me",
        "license": "Apache 2.0",
        "author": "Kim",
        "url": "https://example.invalid",
        "classifiers": ["License :: OSI Approved :: Apache Software License"],
        "py_modules": ["fast"],
        "packages": ["tiny", "rooted"],
        "package_dir": {"rooted": "."},
        "package_data": {"tiny": ["*.json"]},
        "extras_require": {"gpu": ['cupy>=1; python_version < "4"']},
        "entry_points": {"console_scripts": ["go = fast:main"]},
    }
    files = {"setup.py": f"{SETUP}setup(**{arguments})", "LICENSE": "Free", "README": "Read me"}
    files |= dict.fromkeys(("fast.py", "__init__.py", "tiny/a.json", "tiny/notes/[a].txt"), "")
    files |= {"MODULE.bazel": 'module(version = "9")', "VERSION": "1.2"}
    found, output = run_init(tmp_path, EXTENSION | files)
    assert found.config.unanswered == ()
    packed = [member.path for member in contents.from_sources(found.distributions[0])]
    rooted = [f"rooted/{name}.py" for name in ("__init__", "fast")]
    assert packed == ["fast.py", *rooted, "tiny/__init__.py", "tiny/a.json"]
    assert "  tiny/a.json\n" in output
    assert "wheelyard compare 'fast-lib>0' dist" in output
    info = pack.make_dist_info(found.distributions[0], found.version)
    fields = parse_email(info.metadata)[0]
    assert (fields["summary"], fields["description"], fields["license"]) == (
        "Quick",
        "Read me",
        "Apache 2.0",
    )
    assert fields["requires_dist"] == ['cupy>=1; python_version < "4" and extra == "gpu"']
    assert (fields["version"], fields["classifiers"]) == ("1.2", arguments["classifiers"])
    assert (info.files["licenses/LICENSE"], info.files["entry_points.txt"]) == (
        b"Free",
        b"[console_scripts]\ngo = fast:main\n",
    )


def test_a_backend_that_compiles_builds_the_wheel(tmp_path):
    setup = SETUP + 'setup(name="a", py_modules=["fast"], ext_modules=[Extension("_f", ["ext.c"])])'
    found, output = run_init(tmp_path, EXTENSION | {"setup.py": setup, "fast.py": ""})
    assert found.config.command[:2] == ("python", "setup.py")
    assert "The wheel's files:\n  _f.*.so\n  fast.py\n" in output


def test_a_target_keeps_the_folder_in_its_name_and_an_imported_proto_is_packed(tmp_path):
    files = {
        "tiny/BUILD": 'cc_binary(name = "ops/_x.so", srcs = ["x.c"], linkshared = True)',
        "tiny/x.c": "void *PyInit__x(void);",
        "tiny/a.py": "from protos import a_pb2\nimport old.b_pb2",
        "protos/BUILD": 'proto_library(name = "p", srcs = ["a.proto"])\n'
        'py_proto_library(name = "py", deps = [":p"])',
        "old/b_pb2.py": "",
    }
    packed = run_init(tmp_path, EXTENSION | files)[0].config.files
    assert {"tiny/ops/_x.so", "protos/a_pb2.py", "old/b_pb2.py"} < packed.keys()


WORKFLOW = """
env: {CIBW_SKIP: "*-musllinux* cp311-*"}
jobs:
  wheels:
    runs-on: ${{ matrix.os[0] }}
    needs: lint
    strategy:
      matrix:
        os: [[ubuntu-latest, x], [macos-14, y]]
        python: ["cp31{0,1}", cp313]
    steps:
      - run: ./install_bazel.sh
      - uses: pypa/cibuildwheel@v3
        env:
          CIBW_BUILD: ${{ matrix.python }}-*
          CIBW_MANYLINUX_X86_64_IMAGE: manylinux_2_28
          CIBW_TEST_COMMAND: pytest {project}/checks
      - uses: actions/upload-artifact@v4
        with: {name: theirs, path: out/*.whl}
"""


def test_a_workflows_cibuildwheel_gives_the_matrix_and_builds_the_other_wheels(tmp_path):
    files = {".github/workflows/wheels.yml": WORKFLOW, "checks/a.py": ""}
    config = run_init(tmp_path, EXTENSION | files)[0].config
    assert (config.pythons, config.platforms) == (("3.10", "3.13"), ("manylinux_2_28_x86_64",))
    assert config.wheel_test.command == ("pytest", "checks")
    jobs = yaml.safe_load((tmp_path / ".github/workflows/wheelyard-release.yml").read_text())[
        "jobs"
    ]
    assert (jobs["release"]["needs"], jobs["release"]["with"]["include"]) == (
        ["cibuildwheel"],
        "include-*",
    )
    install, build, upload = jobs["cibuildwheel"]["steps"]
    assert (install["run"], upload["with"]["path"]) == ("./install_bazel.sh", "out/*.whl")
    assert upload["with"]["name"].startswith("include-")
    assert (
        build["env"]["CIBW_SKIP"]
        == "*-musllinux* cp311-* cp310-manylinux_x86_64 cp313-manylinux_x86_64"
    )
    assert "needs" not in jobs["cibuildwheel"]


@pytest.mark.parametrize(
    ("files", "pythons"),
    [
        (
            {"pyproject.toml": '[tool.cibuildwheel]\nbuild = "cp31[14]-* cp314t-*"'},
            "3.11 3.14 3.14t",
        ),
        (
            {"pyproject.toml": f'{PROJECT}classifiers = ["{CLASSIFIER} 3.9", "{CLASSIFIER} 3.11"]'},
            "3.11",
        ),
        ({"pyproject.toml": f'{PROJECT}classifiers = ["{CLASSIFIER} 3.10"]'}, EVERY_PYTHON),
        ({"pyproject.toml": f'{PROJECT}classifiers = ["{CLASSIFIER} 3.7"]'}, EVERY_PYTHON),
        ({"pyproject.toml": f'{PROJECT}requires-python = ">=3.14"'}, "3.14"),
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
        "pyproject.toml": '[build-system]\nrequires = ["setuptools>=70", "wheel"]',
        "requirements-test.txt": "attrs>=20  # Why\r\n-r other.txt\r\n",
        "tiny/ext_test.py": "",
    }
    config = run_init(tmp_path, EXTENSION | files)[0].config
    assert [plan.python_and_abi for plan in config.distributions[""].plans[2:4]] == [
        "cp312-cp312",
        "cp313-abi3",
    ]
    assert config.requires == ("setuptools>=70", "wheel")
    assert config.wheel_test.command[-2:] == ("--pyargs", "tiny.ext_test")
    assert (config.wheel_test.requires, config.wheel_test.skip_imports) == (
        ("attrs>=20", "pytest"),
        ("tiny.ext_test",),
    )


def test_a_setup_script_that_only_mentions_bazel_is_not_the_command(tmp_path):
    setup = '# bazel build //...\nsetup(name="tiny", version="1", description="Built with Bazel")'
    assert not run_init(tmp_path, EXTENSION | {"setup.py": SETUP + setup})[0].config.command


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
    assert "lists readme as dynamic" in output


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
    assert "//:whole builds a wheel, and so do //:docs" in output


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
        ({"BUILD": "", "ext.c": "", "pyproject.toml": PROJECT}, "pure"),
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

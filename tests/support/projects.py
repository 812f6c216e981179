"""Projects to release."""

import shutil
import tomllib
from pathlib import Path

import tomli_w

from support import cli
from wheelyard.core import project
from wheelyard.toolchains.locked_tools import LockedTools

REPOSITORY = Path(__file__).parents[2]
EXAMPLE = REPOSITORY / "examples/runtime"
X86_64, AARCH64 = "manylinux_2_17_x86_64", "manylinux_2_17_aarch64"
BUILD = f"cp312-{X86_64}"
CUDA = {"version": "12.9", "archs": ["sm_80"]}
REQUIREMENT = "wheelyard @ git+https://example.invalid/wheelyard@v1"
BUILD_SYSTEM = {"requires": [REQUIREMENT], "build-backend": "wheelyard.backend"}

_TINY = {
    "MODULE.bazel": "",
    "BUILD.bazel": """
cc_binary(name = "ext", srcs = ["ext.c"], linkshared = True, deps = ["//wheelyard:python_headers"])
cc_test(name = "ext_test", srcs = ["ext_test.c"])
""",
    "ext.c": """
#include <Python.h>
#ifndef ANSWER
#define ANSWER 42
#endif
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ext"};
PyMODINIT_FUNC PyInit__ext(void) {
  PyObject *module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "answer", ANSWER);
  return module;
}
""",
    "ext_test.c": "int main(void) { return 0; }\n",
    "tiny/__init__.py": "from tiny._ext import answer\n",
}


def write_files(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def write_tiny(root, files=None, *, metadata=None, **settings):
    """A one-file C extension. `contents` stands for the key `files`, and None removes a key."""
    settings = {
        "pythons": ["3.12"],
        "platforms": [X86_64],
        "files": settings.pop("contents", {"tiny": "tiny", "tiny/_ext.so": "//:ext"}),
        "try": settings.pop("wheel_test", None),
    } | settings
    metadata = {"name": "tiny", "version": "1.0"} | (metadata or {})
    tables = {"project": _without_none(metadata), "tool": {"wheelyard": _without_none(settings)}}
    tables["build-system"] = BUILD_SYSTEM
    write_files(root, _TINY | {"pyproject.toml": tomli_w.dumps(tables)} | (files or {}))
    shutil.copy(EXAMPLE / "wheelyard.lock", root)
    return root


def configure(root, *, metadata=None, **settings):
    """Only the pyproject.toml."""
    settings = {"pythons": ["3.12"], "platforms": [X86_64]} | settings
    tables = {
        "project": metadata or {"name": "tiny", "version": "1.0"},
        "tool": {"wheelyard": settings},
    }
    write_files(root, {"pyproject.toml": tomli_w.dumps(tables)})


def update_config(root, **settings):
    tables = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))
    tables["tool"]["wheelyard"] |= settings
    write_files(root, {"pyproject.toml": tomli_w.dumps(tables)})


def write_pure(root, **settings):
    """A project for which Bazel need not run."""
    settings = {"contents": {"tiny": "tiny"}, "tests": []} | settings
    return write_tiny(root, {"tiny/__init__.py": "VALUE = 1\n"}, **settings)


def add_rules(workspace, rules):
    with (workspace / "BUILD.bazel").open("a", encoding="utf-8") as file:
        file.write(rules)


def add_kernel(root):
    """Gives the tiny project a CUDA library, from which its answer of 5 comes."""
    sources = {
        "scale.cuh": "constexpr int kScale = 5;\n",
        "kernel.cu": """#include "scale.cuh"
__global__ void Kernel(int *value) { *value *= kScale; }
extern "C" int scale(void) { return kScale; }
""",
    }
    write_files(root, sources)
    edit(root / "ext.c", "#define ANSWER 42", "int scale(void);\n#define ANSWER scale()")
    edit(root / "BUILD.bazel", "deps = [", 'deps = [":kernel", ')
    edit(
        root / "BUILD.bazel", "cc_binary", 'load("//wheelyard:cuda.bzl", "cuda_library")\ncc_binary'
    )
    add_rules(root, 'cuda_library(name = "kernel", srcs = ["kernel.cu", "scale.cuh"])\n')
    return root


def python_prefix(root):
    """The installed Python of the project's first build."""
    loaded = project.find(root)
    store = LockedTools(loaded.distributions[0])
    return store.folder(store.components.python(loaded.config.matrix[0]))


def load_tiny(root, *arguments, **settings):
    return project.find(write_tiny(root, *arguments, **settings))


def copy_unignored(source, target):
    names = cli.git(source, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in names.split("\0")[:-1]:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / name, target / name, follow_symlinks=False)
    return target


def copy_sample(name, root):
    """One of tests/projects."""
    shutil.copytree(REPOSITORY / "tests/projects" / name, root, dirs_exist_ok=True)
    shutil.copy(EXAMPLE / "wheelyard.lock", root)
    return root


def empty(folder):
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def _without_none(table):
    return {key: value for key, value in table.items() if value is not None}

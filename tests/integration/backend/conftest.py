import pytest

from support import backend, cli, projects

# The extension calls a shared library, and the package also has a program and a generated file.
_FILES = {
    "MODULE.bazel": "",
    "BUILD.bazel": """
load(":flags.bzl", "FLAGS")

SOURCES = glob(["count/*"], ["count/.*"])

cc_binary(name = "libcount.so", srcs = SOURCES, copts = FLAGS, linkshared = True)
cc_binary(
    name = "ext",
    srcs = ["ext.c", "libcount.so"],
    linkshared = True,
    deps = ["//wheelyard:python_headers"],
)
cc_binary(name = "tool", srcs = ["tool.c", "libcount.so"])
""",
    "flags.bzl": 'FLAGS = ["-DSTEP=1"]\n',
    "count/count.cc": """#include <string>
#include "count/start.h"
extern "C" int count() { return std::stoi(std::to_string(START)) + STEP; }
""",
    "count/start.h": "#define START 10\n",
    "tool.c": "int count(void);\nint main(void) { return count(); }\n",
}
_CONTENTS = {
    "tiny": "tiny",
    "tiny/_ext.so": "//:ext",
    "tiny/version.txt": "//wheelyard:version.txt",
    "tiny-1.0.data/scripts/tiny-tool": "//:tool",
}


@pytest.fixture(scope="session")
def lock_with_this_python(tmp_path_factory):
    root = tmp_path_factory.mktemp("lock")
    projects.write_tiny(root, pythons=[backend.PYTHON], cuda=projects.CUDA)
    cli.run("toolchains.lock", cwd=root)
    return (root / "wheelyard.lock").read_bytes()


@pytest.fixture
def write(workspace, lock_with_this_python):
    """A project whose `tiny.answer` is 11. By default the running Python is in its matrix."""

    def write_project(**settings):
        defaults = {"pythons": [backend.PYTHON], "contents": _CONTENTS, "tests": []}
        projects.write_tiny(workspace, _FILES, **defaults | settings)
        answer = "int count(void);\n#define ANSWER count()"
        projects.edit(workspace / "ext.c", "#define ANSWER 42", answer)
        if "pythons" not in settings:
            (workspace / "wheelyard.lock").write_bytes(lock_with_this_python)
        return workspace

    return write_project

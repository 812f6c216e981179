import pytest

from support.projects import write_files
from wheelyard.bazel import standins

OWN_RULES = 'local_repository(name = "rules_cc", path = "mine")'
IN_A_FOLDER = 'bazel_dep(name = "zlib")\nlocal_path_override(module_name = "zlib", path = "z")'


@pytest.mark.parametrize(
    ("files", "name", "has_stand_in"),
    [
        ({"MODULE.bazel": 'module(name = "a")\n# bazel_dep(name = "b")'}, "zlib", True),
        ({"MODULE.bazel": '\ufeffbazel_dep(name = "rules_cc")\r\n'}, "rules_cc", True),
        ({"MODULE.bazel": 'bazel_dep(name = "zlib")'}, "zlib", False),
        ({"MODULE.bazel": 'bazel_dep(name = "abseil-cpp")'}, "rules_cc", False),
        ({"MODULE.bazel": 'git_override(module_name = "rules_cc")'}, "rules_cc", False),
        ({"MODULE.bazel": IN_A_FOLDER, "z/MODULE.bazel": ""}, "zlib", False),
        ({"MODULE.bazel": IN_A_FOLDER, "z/MODULE.bazel": ""}, "rules_cc", True),
        ({"MODULE.bazel": IN_A_FOLDER, "z/MODULE.bazel": 'bazel_dep(name="b")'}, "rules_cc", False),
        ({"MODULE.bazel": "", "WORKSPACE": 'load("//:absent.bzl", "deps")'}, "rules_cc", False),
        ({"WORKSPACE": ""}, "rules_cc", True),
        (
            {"WORKSPACE": "", ".bazelrc": "common --override_repository=rules_cc=a"},
            "rules_cc",
            False,
        ),
        ({"WORKSPACE": OWN_RULES}, "rules_cc", False),
        ({"WORKSPACE": 'load("//a:b.bzl", "c")', "a/b.bzl": OWN_RULES}, "rules_cc", False),
        ({"WORKSPACE": 'load("@other//:deps.bzl", "deps")'}, "rules_cc", False),
    ],
)
def test_a_module_that_the_project_may_provide_gets_no_stand_in(
    tmp_path, files, name, has_stand_in
):
    write_files(tmp_path, files)
    found = standins.choose(tmp_path)
    assert (name in (*found.modules, *found.repositories)) == has_stand_in


@pytest.mark.parametrize(
    ("errors", "is_caused"),
    [
        ("ERROR: cannot load '@@rules_cc~//cc:rare.bzl': no such file", True),
        ("ERROR: name 'py_library' is not defined", True),
        ("ERROR: no such target '//:absent'", False),
        ("ERROR: in @@rules_cc~//cc:defs.bzl: wrong type for srcs", False),
    ],
)
def test_only_something_missing_from_a_stand_in_is_blamed_on_it(errors, is_caused):
    assert standins.caused(errors) == is_caused

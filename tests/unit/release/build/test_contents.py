from pathlib import Path

import pytest

from support.projects import load_tiny
from wheelyard.bazel.events import Output
from wheelyard.core.errors import ConfigError
from wheelyard.release.build import contents

SOURCES = dict.fromkeys(
    ["tiny/a.pyc", "tiny/a_test.py", "tiny/__pycache__/b", "tiny/data/é.txt", "NOTICE"], ""
)
SOURCES[".gitignore"] = "*.pyc\nignored/"
SOURCES["ignored/a.py"] = ""


def places(root, files, **settings):
    members = contents.from_sources(
        load_tiny(root, SOURCES, contents=files, **settings).distributions[0]
    )
    return [member.path for member in members]


def test_a_folder_gives_what_is_neither_ignored_nor_excluded(tmp_path):
    found = places(tmp_path, {"pkg": "tiny"}, exclude=["*_test.py"])
    assert found == ["pkg/__init__.py", "pkg/data/é.txt"]


def test_a_closing_slash_keeps_a_files_name(tmp_path):
    found = places(tmp_path, {"a/": "NOTICE", "b": "NOTICE", ".": "tiny/data"})
    assert found == ["a/NOTICE", "b", "é.txt"]


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"a": "absent"}, "does not exist"),
        ({"a": "ignored"}, "ignored by git or excluded"),
        ({"a": "tiny", "a/__init__.py": "NOTICE"}, "also filled"),
        ({"a": "tiny", "a/data": "NOTICE"}, "also filled"),
        ({"a/_e.so": "NOTICE", "a/_e.cpython-312-x86_64-linux-gnu.so": "NOTICE"}, "same module"),
        ({"a-1.dist-info/x": "NOTICE"}, "writes .dist-info itself"),
    ],
)
def test_a_wrong_entry_is_named(tmp_path, files, problem):
    with pytest.raises(ConfigError, match=f'files."a.*{problem}'):
        places(tmp_path, files)


def test_outputs_become_a_file_or_a_folder():
    one, two = (Output(name, Path(name)) for name in ("liba.so", "b/c.h"))

    def placed(entry, *outputs, exclude=()):
        return [member.path for member in contents.from_outputs(entry, "//:x", outputs, exclude)]

    assert placed("p/_a.so", one) == ["p/_a.so"]
    assert placed("p/", one) == ["p/liba.so"]
    assert placed("p", one, two) == ["p/liba.so", "p/b/c.h"]
    assert placed("p", one, two, exclude=["*.h"]) == ["p/liba.so"]
    (chosen,) = contents.from_outputs("p/b/c.h", "//:x", [one, two, Output("", Path("c.h"))], ())
    assert chosen.source == two.path
    with pytest.raises(ConfigError, match="makes 2 files"):
        placed("p/_a.so", one, two)
    with pytest.raises(ConfigError, match="makes no file"):
        placed("p/_a.so")


@pytest.mark.parametrize(
    ("exclude", "packed"),
    [(["*.cc"], []), (["!*.cc"], ["tiny/a.cc"]), (["*.cc", "!BUILD"], ["tiny/BUILD"])],
)
def test_a_bazel_package_ships_its_sources_only_if_asked(tmp_path, exclude, packed):
    def pack(**settings):
        project = load_tiny(tmp_path, {"tiny/BUILD": "", "tiny/a.cc": ""}, **settings)
        return [member.path for member in contents.from_sources(project.distributions[0])]

    with pytest.raises(ConfigError, match=r"would publish the source file tiny/a\.cc"):
        pack()
    assert sorted(pack(exclude=exclude)) == sorted(["tiny/__init__.py", *packed])


def test_a_label_without_its_slashes_is_recognised(tmp_path):
    with pytest.raises(ConfigError) as raised:
        places(tmp_path, {"a.so": "native:core"})
    assert "starts with `//`" in raised.value.advice

"""Editable installs that need no Bazel."""

import shutil

import pytest

from support import backend, projects


@pytest.fixture
def install(tmp_path):
    def install_editable(root):
        wheel = backend.call("build_editable", root, tmp_path / "out")
        return backend.install(wheel, tmp_path / "venv")

    return install_editable


def test_edited_new_and_deleted_files_show_at_once(write, install):
    root = write()
    projects.write_files(root, {"tiny/old/gone.py": ""})
    python = install(root)
    projects.write_files(root, {"tiny/__init__.py": "VALUE = 22", "tiny/new/more.py": "A = 3"})
    shutil.rmtree(root / "tiny/old")
    code = f"""import importlib.util, pathlib, tiny.new.more
pathlib.Path({str(root)!r}, "tiny/late.py").write_text("B = 4")
import tiny.late
print(tiny.VALUE, tiny.new.more.A, tiny.late.B, importlib.util.find_spec("tiny.old"))"""
    assert backend.output_of(python, code) == "22 3 4 None"
    assert not list(root.rglob("__pycache__"))


def test_a_folder_and_a_file_may_swap_names(write, install):
    root = write()
    projects.write_files(root, {"tiny/a/inner": "", "tiny/b": ""})
    python = install(root)
    shutil.rmtree(root / "tiny/a")
    (root / "tiny/b").unlink()
    projects.write_files(root, {"tiny/a": "1", "tiny/b/inner": "2"})
    code = "import tiny; print(*(open(f'{tiny.__path__[0]}/{n}').read() for n in ('a', 'b/inner')))"
    assert backend.output_of(python, code) == "1 2"


def test_python_starts_in_an_ascii_locale_although_the_cache_has_an_accent(write, install):
    assert backend.output_of(install(write()), "print(2)", env={"LC_ALL": "C"}) == "2"


def test_only_what_the_wheel_has_is_importable_also_in_a_shared_namespace(write, install, tmp_path):
    contents = {"space/renamed": "tiny", "single.py": "tiny/__init__.py"}
    python = install(write(contents=contents))
    projects.write_files(tmp_path / "other", {"space/theirs.py": "VALUE = 2"})
    code = """import importlib.util, single, space.renamed, space.theirs
print(single.VALUE, space.renamed.VALUE, space.theirs.VALUE, importlib.util.find_spec("tiny"))"""
    env = {"PYTHONPATH": str(tmp_path / "other")}
    assert backend.output_of(python, code, env=env) == "1 1 2 None"


def test_the_search_path_leads_editors_to_the_sources(write, install):
    root = write(contents={"renamed": "tiny"})
    code = """import importlib.machinery, os
print(os.path.realpath(importlib.machinery.PathFinder.find_spec("renamed").origin))"""
    assert backend.output_of(install(root), code) == str(root / "tiny/__init__.py")


def test_a_changed_config_and_a_deleted_cache_ask_for_a_new_install(write, install, tmp_path):
    python = install(root := write())
    assert backend.python(python, "import tiny").stderr == ""
    projects.update_config(root, exclude=["*.txt"])
    assert "has changed. Install tiny again" in backend.python(python, "import tiny").stderr
    shutil.rmtree(tmp_path / "caché")
    assert "are gone. Install it again" in backend.python(python, "import tiny").stderr

"""`pip install -e .`, in an environment that has no wheelyard."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import backend, cli, gdb, projects

pytestmark = pytest.mark.slow

ANSWER = "import tiny; print(tiny.answer)"
# Also prints how many programs the import started.
COUNTED = """import sys
started = []
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and started.append(1))
import tiny
print(tiny.answer, len(started))"""


@pytest.fixture
def install(tmp_path):
    def install_editable(root, settings=None):
        wheel = backend.call("build_editable", root, tmp_path / "out", settings)
        return backend.install(wheel, tmp_path / "venv")

    return install_editable


def test_each_kind_of_edit_rebuilds_once_and_the_tree_stays_clean(write, install):
    cli.commit_all(root := write())
    python = install(root)
    assert backend.output_of(python, COUNTED, cwd=root) == "11 0"
    projects.write_files(root, {"tiny/__init__.py": "from tiny._ext import answer  # Edited."})
    projects.write_files(root, {"count/.count.cc.swp": "", "tiny/new.py": ""})
    assert backend.output_of(python, COUNTED) == "11 0"
    edits = [
        ("count/start.h", "#define START 20\n", 21),
        ("flags.bzl", 'FLAGS = ["-DSTEP=2"]\n', 22),
        ("count/globbed.c", "int unused;\n", 22),
    ]
    for name, text, answer in edits:
        projects.write_files(root, {name: text})
        assert [backend.output_of(python, COUNTED) for _ in "ab"] == [f"{answer} 1", f"{answer} 0"]
    assert subprocess.run([python.with_name("tiny-tool")], check=False).returncode == 22
    data = "import importlib.resources as r; print((r.files('tiny') / 'version.txt').read_text())"
    assert backend.output_of(python, data) == "1.0"
    cli.commit_all(root)
    assert cli.git(root, "status", "--porcelain", "--ignored") == ""
    assert set(cli.git(root, "show", "--name-only", "--format=").split()) == {
        *(name for name, _, _ in edits),
        *("count/.count.cc.swp", "tiny/__init__.py", "tiny/new.py"),
    }


def test_a_compile_error_is_an_import_error_unless_rebuilds_are_off(write, install):
    python = install(root := write())
    projects.write_files(root, {"count/start.h": "#define START oops\n"})
    for _ in range(2):
        error = backend.python(python, "import tiny").stderr.partition("\nImportError: ")[2]
        assert error.startswith("cannot rebuild tiny:\n")
        assert "count/start.h:1:15: error: 'oops' was not declared" in error
    assert backend.output_of(python, COUNTED, env={"WHEELYARD_REBUILD": "0"}) == "11 0"
    projects.write_files(root, {"count/start.h": "#define START 30\n"})
    python = install(root, {"rebuild": "false"})
    projects.write_files(root, {"count/start.h": "#define START 40\n"})
    assert backend.output_of(python, COUNTED) == "31 0"
    assert backend.output_of(python, COUNTED, env={"WHEELYARD_REBUILD": "1"}) == "41 1"


def test_processes_share_one_rebuild_and_a_running_one_keeps_its_libraries(write, install):
    root = write()
    projects.write_files(root, {"tiny/__init__.py": "", "tiny/late.py": "from ._ext import *"})
    python = install(root)
    waiting = "import tiny; print(tiny.__path__[0], flush=True); input(); "
    waiting += "import tiny.late; print(tiny.late.answer)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen([python, "-c", waiting], **pipes) as running:
        snapshot = running.stdout.readline().strip()
        projects.write_files(root, {"count/start.h": "#define START 50\n"})
        projects.write_files(root, {"tiny/__init__.py": "from ._ext import answer"})
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(lambda _: backend.output_of(python, COUNTED), range(4))
        assert sorted(results) == ["51 0", "51 0", "51 0", "51 1"]
        assert running.communicate("\n")[0] == "11\n"
    projects.write_files(root, {"count/start.h": "#define START 60\n"})
    assert (
        backend.output_of(python, f"import os, tiny; print(os.path.exists({snapshot!r}))")
        == "False"
    )


@gdb.needed
def test_gdb_shows_the_source_line_from_any_folder(write, install, tmp_path):
    commands = ["set breakpoint pending on", "break count", "run"]
    shown = gdb.run(commands, [install(write()), "-c", ANSWER], cwd=tmp_path)
    assert "count/count.cc:3\n" in shown
    assert "std::stoi(std::to_string(START))" in shown


def test_an_edited_kernel_shows(write, install):
    root = projects.add_kernel(
        projects.write_tiny(write(), pythons=[backend.PYTHON], cuda=projects.CUDA)
    )
    cli.run("toolchains.lock", cwd=root)
    python = install(root)
    assert backend.output_of(python, ANSWER) == "5"
    projects.edit(root / "kernel.cu", "return kScale;", "return kScale + 1;")
    assert backend.output_of(python, ANSWER) == "6"
    if shutil.which("gdb"):
        commands = ["set breakpoint pending on", "break scale", "run"]
        assert "kScale + 1" in gdb.run(commands, [python, "-c", ANSWER], cwd=python.parent)

"""`pip install -e .`, in an environment that has no wheelyard."""

import os
import random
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


SCATTERED = {
    "MODULE.bazel": """bazel_dep(name = "near")
local_path_override(module_name = "near", path = "../near")
use_repo_rule("//:rule.bzl", "values")(name = "values")
""",
    "rule.bzl": """def _impl(ctx):
    ctx.file("BUILD")
    ctx.file("read.bzl", "READ = " + ctx.read(Label("//:val" + "ue.txt")))
values = repository_rule(_impl)
""",
    "BUILD.bazel": """load("@near//:defs.bzl", "NEAR")
load("@values//:read.bzl", "READ")
genrule(name = "sum", srcs = glob(["parts/**"], allow_empty = True), outs = ["sum.h"],
        cmd = "echo '#define SUM 0' $$(cat /dev/null $(SRCS)) > $@")
cc_binary(
    name = "ext", srcs = ["ext.c", "sum.h"], linkshared = True,
    deps = ["//wheelyard:python_headers"],
    copts = ["-include", "sum.h", "-DANSWER=SUM+FLAG+CHOSEN+%d" % (NEAR + READ)] +
            select({"//settings:on": ["-DCHOSEN=1000"], "//conditions:default": ["-DCHOSEN=0"]}),
)
""",
    ".bazelrc": "build --define=mode=1\nimport %workspace%/more/flags.rc\n",
    "parts/empty/.keep": "",
    "tiny/.assets/a.txt": "asset",
    "tiny/bazel-notes.txt": "notes",
}
EDITS = {
    "value.txt": "{}",
    "../near/defs.bzl": "NEAR = {}",
    "more/flags.rc": "build --copt=-DFLAG={}",
    "settings/BUILD": 'config_setting(name="on", define_values={{"mode": str({} % 2)}})',
    "parts/empty/first.one": "+{}",
    "parts/new/deep/first.two": "+{}",
}


def test_after_random_edits_it_serves_what_a_fresh_build_gives(write, install, tmp_path):
    root = write(contents={"tiny": "tiny", "tiny/_ext.so": "//:ext"})
    projects.write_files(
        root, SCATTERED | {"../near/MODULE.bazel": 'module(name = "near")', "../near/BUILD": ""}
    )
    values = dict.fromkeys(list(EDITS)[:4], 1)
    projects.write_files(root, {name: EDITS[name].format(1) for name in values})
    python, seeded = install(root), random.Random(27)
    for name in seeded.sample([*EDITS] * 2, len(EDITS) * 2):
        before = (root / name).stat() if name in values else None
        values[name] = (values.get(name, 0) + seeded.choice([1, 3])) % 10
        projects.write_files(root, {name: EDITS[name].format(values[name])})
        if before:
            os.utime(root / name, ns=(before.st_atime_ns, before.st_mtime_ns))
        added = sum(value for key, value in values.items() if key != "settings/BUILD")
        expected = added + 1000 * (values["settings/BUILD"] % 2)
        assert backend.output_of(python, ANSWER) == str(expected), name
    assert backend.output_of(python, COUNTED) == f"{expected} 0"
    fresh = backend.install(backend.call("build_wheel", root, tmp_path / "fresh"), tmp_path / "b")
    listed = "import tiny, pathlib as p; top = p.Path(tiny.__path__[0]); "
    listed += "print(tiny.answer, sorted(str(one.relative_to(top)) for one in top.rglob('*.txt')))"
    assert backend.output_of(python, listed) == backend.output_of(fresh, listed)


def test_a_changed_config_or_version_asks_for_a_new_install(write, install):
    metadata = {"version": None, "dynamic": ["version"]}
    root = write(metadata=metadata, version={"file": "tiny/__init__.py"})
    start = "from tiny._ext import answer\n__version__ = '1.0'\n"
    projects.write_files(root, {"tiny/__init__.py": start})
    python, config = install(root), (root / "pyproject.toml").read_text()
    projects.write_files(
        root, {"tiny/__init__.py": start + "more = 1", "pyproject.toml": config + "[tool.ruff]"}
    )
    assert backend.output_of(python, COUNTED) == "11 0"
    projects.edit(root / "tiny/__init__.py", "'1.0'", "'1.0.1'")
    assert "__init__.py has changed. Install tiny again" in backend.python(python, ANSWER).stderr
    projects.update_config(root, exclude=["*.txt"])
    assert "pyproject.toml has changed. Install tiny again" in backend.python(python, ANSWER).stderr


def test_an_edit_while_before_build_runs_is_noticed(write, install):
    script = "n = open('start.txt').read(); open('count/start.h', 'w').write('#define START ' + n)"
    edit = "n == '30' and open('start.txt', 'w').write('40')"
    root = write(**{"before-build": {"command": ["python", "-c", f"{script}; {edit}"]}})
    projects.write_files(root, {"start.txt": "20"})
    python = install(root)
    projects.write_files(root, {"start.txt": "30"})
    assert [backend.output_of(python, COUNTED) for _ in "abc"] == ["31 2", "41 2", "41 0"]


def test_before_build_runs_again_and_a_genrule_may_import_the_package(write, install):
    script = "open('count/start.h', 'w').write('#define START ' + open('start.txt').read())"
    root = write(**{"before-build": {"command": ["python", "-c", script]}})
    projects.write_files(root, {"start.txt": "20"})
    python = install(root)
    rule = f'genrule(name = "made", outs = ["made.h"], cmd = "{python} -c \'import tiny\' > $@")'
    projects.add_rules(root, rule.replace("cmd =", "local = True, cmd ="))
    projects.edit(root / "BUILD.bazel", '"ext.c", ', '"ext.c", "made.h", ')
    projects.write_files(root, {"start.txt": "30"})
    assert [backend.output_of(python, COUNTED) for _ in "ab"] == ["31 2", "31 0"]

"""A release holds its commit and nothing private, with Bazel reporting what it reads."""

import subprocess
import tarfile
from importlib import metadata

import pytest

from support import cli, projects
from support.projects import BUILD, write_files, write_pure, write_tiny
from support.publishing import read_all
from support.wheels import make_wheel
from wheelyard.release.publish.storage.destination import open_destination

pytestmark = pytest.mark.slow

IGNORED = {".gitignore": "*.local\n*.local.*\n.bazelrc.user\n__pycache__/\n"}
IMPORT = "try-import %workspace%/.bazelrc.user\n"
RULES = """
load("//:defs.bzl", "COPTS")
cc_library(name = "more", srcs = glob(["more/*.c"]), deps = ["@beside//:beside"], alwayslink = 1)
cc_binary(
    name = "ext",
    srcs = ["ext.c"] + glob(["*.h"]),
    copts = COPTS,
    linkshared = True,
    deps = [":more", "//wheelyard:python_headers"],
)
cc_test(name = "ext_test", srcs = ["ext_test.c"], data = glob(["data/*"]))
"""


def write_module(folder):
    rule = 'cc_library(name = "beside", srcs = ["b.c"], visibility = ["//visibility:public"])'
    write_files(folder, {"MODULE.bazel": 'module(name = "beside")', "BUILD": rule, "b.c": ""})


def write_project(root, files=None, module="vendor", **settings):
    override = f'local_path_override(module_name = "beside", path = "{module}")'
    write_module(root / module)
    own = {
        "MODULE.bazel": f'bazel_dep(name = "beside")\n{override}\n',
        "BUILD.bazel": RULES,
        "defs.bzl": "COPTS = []\n",
        ".bazelrc": IMPORT,
        ".bazelignore": "vendor\n",
    }
    return cli.commit_all(write_tiny(root, IGNORED | own | (files or {}), **settings))


def record_of(root, *words, **options):
    return cli.run_json("build", *words, cwd=root, **options)["wheels"][0]


def named(record):
    return sorted(line.partition(" is ")[0].partition(" in ")[0] for line in record["dirty"])


def test_a_clean_release_takes_personal_caches_and_generated_files(workspace, bucket):
    script = "open('answer.local.h', 'w').write('#define ANSWER 7')\nopen('tiny/a.local', 'w')\n"
    commit = write_project(
        workspace,
        {"configure.py": script, ".bazelrc": f"build --copt=-DSHARED\n{IMPORT}"},
        contents={"tiny": "tiny", "tiny/a.local": "tiny/a.local", "tiny/_ext.so": "//:ext"},
        wheel_test={"command": ["python", "-c", "import six"], "requires": ["six==1.16.0"]},
        **{"before-build": {"command": ["python", "configure.py"]}},
    )
    personal = "build --jobs=2 --remote_header=a=b --repository_cache=\nbuild:unused --copt=-g\n"
    write_files(workspace, {".bazelrc.user": personal, "notes.local": "", "more/a.local": ""})
    (record,) = cli.run_json("release", "--to", bucket, "--", "-k", cwd=workspace)["wheels"]
    assert (record["commit"], record["dirty"]) == (commit, [])
    assert record["wheelyard"] == metadata.version("wheelyard")
    assert {"--copt=-DSHARED", "--compilation_mode=opt"} <= set(record["bazel_flags"])
    assert not [flag for flag in record["bazel_flags"] if "jobs" in flag or "caché" in flag]
    assert record["test_packages"] == {BUILD: ["six==1.16.0"]}


def test_each_input_that_git_ignores_is_named(workspace, bucket, tmp_path):
    write_project(
        workspace,
        {"defs.bzl": 'load("//:x.local.bzl", "X")\nCOPTS = X\n'},
        module=str(tmp_path / "outside"),
    )
    ignored = {"é b.local.h": "", "more/a.local.c": "", "data/a.local": "", "x.local.bzl": "X = []"}
    write_files(workspace, ignored | {".bazelrc.user": "build --copt=-fno-inline\n"})
    refusal = cli.run("release", "--nightly", "--to", bucket, cwd=workspace, status=1).stderr
    assert "--copt=-fno-inline in .bazelrc.user" in refusal
    assert "Pack" not in refusal
    record = record_of(workspace, "--test", "--", "--define=a=b")
    outside = [str(tmp_path / "outside" / name) for name in ("BUILD", "b.c")]
    assert named(record) == sorted([*ignored, *outside, "--copt=-fno-inline", "--define=a=b"])
    assert record["commit"].endswith("-dirty")
    assert "a.local.c is not" in cli.error_of("publish", "dist", "--to", bucket, cwd=workspace)
    assert read_all(open_destination(bucket, tmp_path)) == {}


def test_an_edit_after_the_tests_stops_a_release(workspace):
    write_project(workspace, {"answer.h": ""})
    command = [cli.SCRIPTS / "wheelyard", "release", "--allow-dirty"]
    with subprocess.Popen(command, cwd=workspace, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            if line.startswith("ok      Test manylinux"):
                write_files(workspace, {"answer.h": "#define ANSWER 7\n"})
                break
        said = process.stderr.read()
    assert (process.returncode, "answer.h changed while wheelyard ran" in said) == (1, True)
    assert not list(workspace.glob("*/**/*.whl"))


def test_what_a_repository_rule_reads_is_named(workspace):
    rule = """
def _impl(ctx):
    value = ctx.read(Label("//:value.local")) + ctx.os.environ.get("FLAVOUR", "")
    ctx.file("BUILD")
    ctx.file("values.bzl", "X = ['-DX=%s']" % value)
settings = repository_rule(_impl, environ = ["FLAVOUR"])
"""
    defs = 'load("@settings//:values.bzl", "X")\nCOPTS = X\n'
    write_project(workspace, {"rule.bzl": rule, "defs.bzl": defs, "value.local": "1"})
    with (workspace / "MODULE.bazel").open("a") as file:
        file.write('settings = use_repo_rule("//:rule.bzl", "settings")\n')
        file.write('settings(name = "settings")\n')
    cli.commit_all(workspace)
    dirty = record_of(workspace, env={"FLAVOUR": "2"})["dirty"]
    assert sorted(line.partition(". ")[0] for line in dirty) == [
        "the repository settings reads $FLAVOUR",
        "value.local is not committed",
    ]


def test_a_commands_bazel_and_its_wheel_are_traced(workspace):
    projects.copy_sample("by_command", workspace)
    with (workspace / ".gitignore").open("a") as file:
        file.write(IGNORED[".gitignore"])
    projects.edit(workspace / "BUILD.bazel", "srcs = [\n", 'srcs = glob(["*.h"]) + [\n')
    projects.update_config(workspace, pythons=["3.12"])
    cli.commit_all(workspace)
    assert record_of(workspace)["dirty"] == []
    write_files(workspace, {"a.local.h": "", "dial/token.local.py": "TOKEN = 1\n"})
    assert named(record_of(workspace)) == ["a.local.h", "dial/token.local.py"]


def test_a_command_may_write_its_pythons_path_into_the_workspace_and_nothing_else(workspace):
    projects.copy_sample("by_command", workspace)
    module = (workspace / "MODULE.bazel").read_text() + "# HEADERS\n"
    rewrite = """import pathlib, sysconfig
module, headers = pathlib.Path("MODULE.bazel"), sysconfig.get_path("include")
module.write_text(module.read_text("utf-8").replace("HEADERS", headers), "utf-8")
"""
    write_files(workspace, {"MODULE.bazel": module})
    projects.edit(workspace / "setup.py", "import shutil\n", f"import shutil\n{rewrite}")
    projects.update_config(workspace, pythons=["3.12"])
    cli.commit_all(workspace)
    assert record_of(workspace)["dirty"] == []
    assert (workspace / "MODULE.bazel").read_text() == module
    projects.edit(workspace / "setup.py", '"HEADERS", headers', '"HEADERS", "other"')
    assert "MODULE.bazel changed while" in cli.error_of("build", cwd=workspace)
    assert "# other" in (workspace / "MODULE.bazel").read_text()


def test_no_log_has_the_value_of_a_variable(workspace):
    test = (
        '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { puts(getenv("B")); return 1; }'
    )
    write_project(workspace, {"ext_test.c": test})
    write_files(
        workspace, {".bazelrc.user": "build --announce_rc -s --test_env=B=hunter2-in-a-file\n"}
    )
    said = cli.run("test", "--", "--action_env=A=hunter2 typed", cwd=workspace, status=1).stderr
    logs = [path for path in (workspace / "wheelyard-artifacts").rglob("*") if path.is_file()]
    assert "***" in said
    assert "hunter2" not in said
    assert [path.name for path in logs if b"hunter2" in path.read_bytes()] == []


def test_uncommitted_work_goes_to_a_folder_or_needs_allow_dirty(tmp_path, bucket):
    cli.commit_all(write_pure(tmp_path))
    write_files(tmp_path, {"tiny/.env": "SECRET"})
    refusal = cli.run("release", "--nightly", "--to", bucket, cwd=tmp_path, status=1).stderr
    assert "tiny/.env is not committed" in refusal
    assert "Pack" not in refusal
    assert "marked dirty:\n  tiny/.env is not" in cli.run("release", cwd=tmp_path).stderr
    promote = "releases.promote", "1.0", "--to", bucket
    assert "tiny/.env is not" in cli.error_of(*promote, cwd=tmp_path)
    cli.run(*promote, "--allow-dirty", cwd=tmp_path)


def test_a_test_of_uncommitted_sources_does_not_count_for_the_commit(tmp_path):
    write_pure(tmp_path, wheel_test={"command": ["python", "check.py"], "sources": ["check.py"]})
    write_files(tmp_path, {"check.py": "import tiny\n"})
    cli.commit_all(tmp_path)
    cli.run("build", cwd=tmp_path)
    assert cli.run_json("try", "dist", cwd=tmp_path)["wheels"][0]["dirty"] == []
    write_files(tmp_path, {"check.py": ""})
    (line,) = cli.run_json("try", "dist", cwd=tmp_path)["wheels"][0]["dirty"]
    assert "tested with an uncommitted check.py" in line


@pytest.mark.parametrize("by_url", [True, False], ids=["URL", "find-links"])
def test_a_cached_wheel_test_does_not_outlive_a_replaced_requirement(tmp_path, by_url):
    helper = make_wheel(tmp_path / "helpers", name="zz_helper").path
    requires = [f"zz_helper @ {helper.as_uri()}" if by_url else "zz_helper"]
    test = {"command": ["python", "-c", "import zz_helper"], "requires": requires}
    root, env = (
        write_pure(tmp_path / "project", wheel_test=test),
        {"UV_FIND_LINKS": str(helper.parent)},
    )
    cli.run("build", cwd=root, env=env)
    make_wheel(helper.parent, name="zz_helper", files={"zz_helper.py": "raise SystemExit(3)"})
    assert "exit status 3" in cli.error_of("build", cwd=root, env=env)


def test_the_sdist_of_a_subfolder_holds_only_what_its_targets_need(workspace):
    core = """load("//tools:defs.bzl", "COPTS")
cc_library(
    name = "core",
    srcs = select({"@platforms//cpu:aarch64": ["arm é.c"], "//conditions:default": ["core.c"]}),
    copts = COPTS,
    deps = ["@beside//:beside"],
    visibility = ["//visibility:public"],
)
cc_library(name = "private", srcs = glob(["private/*.c"]))
"""
    root = write_tiny(workspace / "python", sdist=True, tests=[])
    projects.update_config(root, files={"tiny": "tiny", "tiny/_ext.so": ":ext"})
    (root / "MODULE.bazel").unlink()
    projects.edit(root / "BUILD.bazel", "deps = [", 'deps = ["//core", ')
    write_module(workspace / "vendor")
    override = 'local_path_override(module_name = "beside", path = "vendor")'
    needed = {
        "MODULE.bazel": f'bazel_dep(name = "platforms")\nbazel_dep(name = "beside")\n{override}\n',
        ".bazelrc": "import %workspace%/tools/shared.rc\n",
        "core/BUILD": core,
        "tools/defs.bzl": "COPTS = []\n",
        **dict.fromkeys(("tools/shared.rc", "tools/BUILD", "core/core.c", "core/arm é.c"), ""),
    }
    private = ("core/private/a.c", "other/BUILD", "other/a.c", "README.md", "vendor/README")
    left_out = {"python/.gitattributes": "internal/** export-ignore\n", "python/internal/a": ""}
    write_files(workspace, needed | left_out | dict.fromkeys(private, ""))
    commit = cli.commit_all(workspace)
    _, record = cli.run_json("build", cwd=root)["wheels"]
    assert (record["commit"], record["checks"][0]["status"]) == (commit, "passed")
    with tarfile.open(root / "dist" / record["wheel"]) as archive:
        names = {name.partition("/workspace/")[2] for name in archive.getnames()} - {""}
    vendored = {"vendor/BUILD", "vendor/MODULE.bazel", "vendor/b.c"}
    assert {name for name in names if not name.startswith("python/")} == {*needed, *vendored}
    assert cli.run_json("build", cwd=root)["wheels"][1]["checks"][0]["cached"]
    assert ("python/ext_test.c" in names, "python/internal/a" in names) == (True, False)
